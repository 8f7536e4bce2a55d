CREATE SCHEMA validated;

CREATE VIEW validated.studies AS
  SELECT study, role, country, value_unit, label_of, has_subjects, linked, lifted FROM main.studies;
CREATE VIEW validated.samples AS
  SELECT s.study, s.sample, t.role, s.label, s.unit, s.subject, s.specimen, s.site, s.reads, s.has_profile
  FROM store.samples s JOIN store.studies t ON t.study = s.study
  WHERE s.status = 'validated';
CREATE VIEW validated.covariates AS
  SELECT c.* FROM store.covariates c
  JOIN store.samples s ON s.study = c.study AND s.sample = c.sample
  WHERE s.status = 'validated';
CREATE VIEW validated.features AS SELECT study, feature FROM store.features;
CREATE VIEW validated.profiles AS
  SELECT s.study, s.sample, f.feature, p.value
  FROM store.profiles p
  JOIN store.samples s ON s.sample_id = p.sample_id
  JOIN store.features f ON f.feature_id = p.feature_id
  WHERE s.status = 'validated';
