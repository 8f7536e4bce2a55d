CREATE TABLE store.spoiled (study TEXT, rule TEXT);
CREATE TABLE store.verdicts (
  question TEXT, cohort TEXT, verdict TEXT, value DOUBLE, low DOUBLE, high DOUBLE, p_adjusted DOUBLE, reason TEXT,
  result TEXT, of_signature BOOLEAN, baselines TEXT, with_profile DOUBLE, without_profile DOUBLE, metric TEXT,
  next_step TEXT, contrast TEXT
);
-- For an outside `result`, `cohort` reads `NAME: all`.
CREATE VIEW verdicts AS SELECT * FROM store.verdicts;
