CREATE TABLE store.spoiled (study TEXT, rule TEXT);
CREATE TABLE store.verdicts (
  question TEXT, cohort TEXT, verdict TEXT, value DOUBLE, low DOUBLE, high DOUBLE, p_adjusted DOUBLE, reason TEXT,
  result TEXT, of_signature BOOLEAN, baselines TEXT, next_step TEXT, contrast TEXT
);
CREATE VIEW verdicts AS SELECT * FROM store.verdicts;
