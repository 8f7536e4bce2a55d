"""How often chance alone may stop a sound project."""

FALSE_ALARMS = 0.05
"""For a whole project, nominally. Each screen also asks for a large effect, so the real rate is far lower."""
_STOPPING_SCREENS = ("copies", "links", "batches", "leaks", "shifts")
A_SCREEN = FALSE_ALARMS / len(_STOPPING_SCREENS)
"""One screen's share, which it divides among its studies and tests. A screen that can only withhold one
study's verdict spends as much on each study."""
