-- Tables live in `store` and may change between releases; the views are the documented interface,
-- and the comment above each goes into the manual.
CREATE SCHEMA store;

CREATE TABLE store.run (
  format_version INTEGER, run_id TEXT, created TEXT, project TEXT, simulated BOOLEAN, quick BOOLEAN,
  fingerprint TEXT, blocked TEXT, results TEXT, analysis_tables TEXT[], objects TEXT[]
);
CREATE TABLE store.inputs (name TEXT, sha256 TEXT, url TEXT, pinned BOOLEAN, location TEXT);
-- Lists are stored as text, each item after a chr(31): DuckDB 1.0 cannot read a column of empty lists that a
-- later release wrote.
CREATE TABLE store.studies (
  study TEXT, role TEXT, file TEXT, aliases TEXT, country TEXT, condition TEXT, publications TEXT,
  value_unit TEXT, label_of TEXT, has_subjects BOOLEAN, linked TEXT, lifted TEXT, processing TEXT,
  data_files TEXT, picture TEXT, overlap_known BOOLEAN
);
CREATE TABLE store.samples (
  sample_id INTEGER, study TEXT, sample TEXT, accession TEXT, alias TEXT, subject TEXT, specimen TEXT,
  site TEXT, label TEXT, reads BIGINT, status TEXT, unit TEXT, has_profile BOOLEAN, doubted BOOLEAN
);
CREATE TABLE store.evidence (
  study TEXT, sample TEXT, field TEXT, value TEXT, raw_value TEXT, file TEXT, sha256 TEXT,
  source_row BIGINT, source_column TEXT
);
CREATE TABLE store.covariates (study TEXT, sample TEXT, name TEXT, value TEXT, number DOUBLE);
CREATE TABLE store.batches (study TEXT, sample TEXT, name TEXT, value TEXT);
CREATE TABLE store.columns (study TEXT, "column" TEXT, role TEXT, declared BOOLEAN);
CREATE TABLE store.exclusions (study TEXT, sample TEXT, rule TEXT, reason TEXT, by_decision BOOLEAN);
CREATE TABLE store.findings (rule TEXT, severity TEXT, study TEXT, sample TEXT, message TEXT, contrast TEXT);
CREATE TABLE store.contrast_samples (contrast TEXT, study TEXT, sample TEXT, label TEXT);
CREATE TABLE store.contrast_facts (contrast TEXT, study TEXT, fact TEXT, name TEXT, against TEXT);
CREATE TABLE store.rule_results (rule TEXT, study TEXT, status TEXT, missing TEXT);
CREATE TABLE store.decisions (
  study TEXT, file TEXT, rule TEXT, action TEXT, value TEXT, targets TEXT, matched TEXT, reason TEXT
);
CREATE TABLE store.study_links (
  study_a TEXT, study_b TEXT, kind TEXT, shared INTEGER, detail TEXT, lifted BOOLEAN
);
CREATE TABLE store.sample_links (
  study_a TEXT, sample_a TEXT, study_b TEXT, sample_b TEXT, kind TEXT, score DOUBLE
);
CREATE TABLE store.feature_names (
  study TEXT, raw_name TEXT, spelled TEXT, feature TEXT, fate TEXT, total DOUBLE
);
CREATE TABLE store.coverage (
  study TEXT, vocabulary INTEGER, never_observed INTEGER, zero_share DOUBLE, reads_outside DOUBLE, origin TEXT
);
CREATE TABLE store.read_tracking (
  study TEXT, sample TEXT, run TEXT, reads_in BIGINT, merged BIGINT, passed BIGINT, mapped BIGINT,
  fastq TEXT, fastq_sha256 TEXT, vsearch_version TEXT, reference_sha256 TEXT, taxonomy_sha256 TEXT, options TEXT
);
CREATE TABLE store.features (feature_id INTEGER, study TEXT, feature TEXT);
CREATE TABLE store.profiles (sample_id INTEGER, feature_id INTEGER, value DOUBLE);

CREATE TABLE store.fit_rows ("row" INTEGER, study TEXT, sample TEXT);
CREATE TABLE store.fits (
  analysis TEXT, fit TEXT, scope TEXT, scored TEXT, left_out TEXT, description TEXT, saw_scored BOOLEAN, contrast TEXT
);
CREATE TABLE store.fit_members (analysis TEXT, fit TEXT, purpose TEXT, member_set TEXT);
CREATE TABLE store.member_sets (member_set TEXT, "row" INTEGER);
CREATE TABLE store.predictions (analysis TEXT, fit TEXT, "row" INTEGER, score DOUBLE);
CREATE TABLE store.metrics (
  analysis TEXT, cohort TEXT, metric TEXT, variant TEXT, value DOUBLE, low DOUBLE, high DOUBLE, n BIGINT,
  note TEXT, contrast TEXT
);

-- One row; `blocked` says why `validated.*` is closed.
CREATE VIEW run AS SELECT format_version, run_id, created, project, simulated, quick, blocked FROM store.run;
CREATE VIEW inputs AS SELECT name, sha256, url, pinned FROM store.inputs;
-- `linked` includes chains; `picture` lists the columns that follow the label and withhold nothing.
CREATE VIEW studies AS
  SELECT * REPLACE (
    string_split(aliases, chr(31))[2:] AS aliases,
    string_split(publications, chr(31))[2:] AS publications,
    string_split(linked, chr(31))[2:] AS linked,
    string_split(lifted, chr(31))[2:] AS lifted,
    string_split(data_files, chr(31))[2:] AS data_files,
    string_split(picture, chr(31))[2:] AS picture
  ) FROM store.studies;
-- `status` is `validated`, `excluded` or `blocked`.
CREATE VIEW samples AS
  SELECT study, sample, accession, alias, subject, specimen, site, label, reads, status FROM store.samples;
-- The cell behind each field and covariate. `source_row` counts from 1.
CREATE VIEW evidence AS SELECT * FROM store.evidence;
CREATE VIEW covariates AS SELECT * FROM store.covariates;
-- Each metadata column's role. Write `"column"` in quotes.
CREATE VIEW columns AS SELECT * FROM store.columns;
CREATE VIEW exclusions AS SELECT * FROM store.exclusions;
-- `severity` is `error` or `warning`.
CREATE VIEW findings AS SELECT * FROM store.findings;
-- `status` is `pass`, `fail`, `not checkable` or `not applicable`.
CREATE VIEW rule_results AS SELECT * FROM store.rule_results;
CREATE VIEW decisions AS
  SELECT * REPLACE (
    string_split(targets, chr(31))[2:] AS targets,
    string_split(matched, chr(31))[2:] AS matched
  ) FROM store.decisions;
-- `kind` is `accession`, `subject`, `publication`, `profile` or `declared`.
CREATE VIEW study_links AS SELECT * FROM store.study_links;
CREATE VIEW sample_links AS SELECT * FROM store.sample_links;
CREATE VIEW feature_names AS SELECT * FROM store.feature_names;
CREATE VIEW coverage AS SELECT * FROM store.coverage;
CREATE VIEW read_tracking AS SELECT * FROM store.read_tracking;
-- `scope` is `external`, `internal` or `inflation`.
CREATE VIEW fits AS SELECT * FROM store.fits;
CREATE VIEW metrics AS SELECT * FROM store.metrics;
CREATE VIEW store.fit_samples AS
  SELECT f.analysis, f.fit, f.scope, r.study, r.sample, m.purpose, m.purpose <> 'test' OR f.saw_scored AS saw_profile
  FROM store.fits f
  JOIN store.fit_members m ON m.analysis = f.analysis AND m.fit = f.fit
  JOIN store.member_sets s ON s.member_set = m.member_set
  JOIN store.fit_rows r ON r."row" = s."row";
-- `purpose` is `train`, `rank`, `calibrate` or `test`. A script also saw the profiles that it scored.
CREATE VIEW fit_samples AS SELECT * FROM store.fit_samples WHERE scope <> 'inflation';
-- Fits that repeat an outside result's leaks on purpose, to measure them.
CREATE VIEW inflation_samples AS SELECT * FROM store.fit_samples WHERE scope = 'inflation';
-- Out-of-fold and held-out scores.
CREATE VIEW predictions AS
  SELECT p.analysis, p.fit, r.study, r.sample, p.score
  FROM store.predictions p JOIN store.fit_rows r ON r."row" = p."row";
