-- Only the gate runs this script on a warehouse that it leaves open.
CREATE SCHEMA IF NOT EXISTS validated;

CREATE OR REPLACE VIEW validated.studies AS
  SELECT study, role, country, value_unit, label_of, has_subjects, linked, lifted, picture, overlap_known,
    coalesce((SELECT list(rule ORDER BY rule) FROM store.spoiled p WHERE p.study = t.study), []) AS spoiled_by
  FROM main.studies t;
-- A `unit` stays in one fold. A verdict must also hold without the `doubted`.
CREATE OR REPLACE VIEW validated.samples AS
  SELECT s.study, s.sample, t.role, s.label, s.unit, s.subject, s.specimen, s.site, s.reads, s.has_profile,
    s.doubted
  FROM store.samples s JOIN store.studies t ON t.study = s.study
  WHERE s.status = 'validated';
-- `label` is `case`, `control` or `other`.
CREATE OR REPLACE VIEW validated.contrast_samples AS
  SELECT c.*, s.label AS "group" FROM store.contrast_samples c
  JOIN store.samples s ON s.study = c.study AND s.sample = c.sample
  WHERE s.status = 'validated';
CREATE OR REPLACE VIEW validated.contrast_facts AS SELECT * FROM store.contrast_facts;
CREATE OR REPLACE VIEW validated.covariates AS
  SELECT c.* FROM store.covariates c
  JOIN store.samples s ON s.study = c.study AND s.sample = c.sample
  WHERE s.status = 'validated';
CREATE OR REPLACE VIEW validated.batches AS
  SELECT b.* FROM store.batches b
  JOIN store.samples s ON s.study = b.study AND s.sample = b.sample
  WHERE s.status = 'validated';
CREATE OR REPLACE VIEW validated.features AS SELECT study, feature FROM store.features;
-- Untransformed, without zeros; log2 for genes. NULL is missing.
CREATE OR REPLACE VIEW validated.profiles AS
  SELECT s.study, s.sample, f.feature, p.value
  FROM store.profiles p
  JOIN store.samples s ON s.sample_id = p.sample_id
  JOIN store.features f ON f.feature_id = p.feature_id
  WHERE s.status = 'validated';
