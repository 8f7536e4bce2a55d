"""The user's own analysis, in any language, as a command that reads two files and writes a third."""
