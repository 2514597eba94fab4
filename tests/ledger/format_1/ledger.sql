-- A ledger of format 1, with made-up lots, as ebcost 0.1.0 wrote it. Never edit or regenerate it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num));
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE decisions (
	revision INTEGER NOT NULL, 
	stream_id INTEGER NOT NULL, 
	lot TEXT NOT NULL, 
	settings_id INTEGER NOT NULL, 
	stage BIGINT NOT NULL, 
	date TEXT, 
	planned_n BIGINT NOT NULL, 
	inspected DOUBLE, 
	total DOUBLE, 
	estimate DOUBLE, 
	lower DOUBLE, 
	upper DOUBLE, 
	log_score DOUBLE, 
	action TEXT NOT NULL, 
	flags TEXT NOT NULL, 
	lot_size DOUBLE, 
	risk DOUBLE, 
	accept_max DOUBLE, 
	accept_min DOUBLE, 
	accept_lower DOUBLE, 
	accept_upper DOUBLE, 
	accept_sd_max DOUBLE, 
	prior_mean DOUBLE, 
	prior_sd DOUBLE, 
	within_sd DOUBLE, 
	PRIMARY KEY (revision, stream_id, lot)
);
INSERT INTO "decisions" VALUES(1,1,'L1',1,1,'2026-01-01T00:00:00',178,100.0,1.0,1.33333333333333341891e-02,1.62971946721174256074e-03,3.68249343709564358473e-02,-1.50416809561085562663e+00,'accept','new_stream,short_sample',2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL);
INSERT INTO "decisions" VALUES(1,1,'L2',1,2,'2026-01-02T00:00:00',178,100.0,0.0,6.66666666666666709456e-03,1.6990373911582974057e-04,2.44536249055900059556e-02,-1.11212600783483273048e+00,'accept','starting_prior,short_sample',2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL);
INSERT INTO "decisions" VALUES(2,1,'L2',1,2,'2026-01-02T00:00:00',178,150.0,9.0,0.05,2.43572713162075703274e-02,8.41146370017350070158e-02,-3.96035891189312261317e+00,'reject','starting_prior,short_sample,decision_changed',2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL);
INSERT INTO "decisions" VALUES(2,1,'L3',1,3,'2026-01-03T00:00:00',442,100.0,2.0,2.6959664257402659454e-02,0.0088957887792719,5.44955721131292203374e-02,-1.76414465191827529721e+00,'reject','short_sample',2000.0,1.91397730858882482605e+03,7.0,NULL,NULL,NULL,NULL,3.49999999999999963917e-02,1.96402203407588377137e-02,NULL);
INSERT INTO "decisions" VALUES(3,1,'L1',1,1,'2026-01-01T00:00:00',178,100.0,4.0,3.33333333333333328707e-02,1.09840049702233013423e-02,6.73072071159078466617e-02,-2.70014273920995728772e+00,'reject','new_stream,short_sample,decision_changed',2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL);
INSERT INTO "decisions" VALUES(4,1,'L3',1,3,'2026-01-03T00:00:00',442,NULL,NULL,NULL,NULL,NULL,NULL,'','voided',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE holds (
	id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	stream TEXT NOT NULL, 
	lot TEXT NOT NULL, 
	file TEXT NOT NULL, 
	"column" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	remedy TEXT NOT NULL, 
	sample TEXT, 
	parked TEXT, 
	"row" BIGINT, 
	closed INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "holds" VALUES(1,2,'open','row','a','L4','batch-2.csv','defective','9','defective is 9 but inspected is 8','Correct the row and drop the file in again.','2026-01-04',NULL,4,NULL);
CREATE TABLE lot_hashes (
	first_id BIGINT NOT NULL, 
	hashes BLOB NOT NULL, 
	PRIMARY KEY (first_id)
);
INSERT INTO "lot_hashes" VALUES(1,X'9FCA5BA2259B523B');
INSERT INTO "lot_hashes" VALUES(3,X'259B523BB3AB554C');
INSERT INTO "lot_hashes" VALUES(5,X'9FCA5BA2');
INSERT INTO "lot_hashes" VALUES(6,X'B3AB554C');
CREATE TABLE lots (
	id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	stream_id INTEGER NOT NULL, 
	lot TEXT NOT NULL, 
	sample TEXT NOT NULL, 
	date TEXT, 
	lot_size DOUBLE, 
	inspected DOUBLE, 
	total DOUBLE, 
	squares DOUBLE, 
	failures DOUBLE, 
	outside DOUBLE, 
	"row" BIGINT, 
	voided BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lots" VALUES(1,1,1,'L1','2026-01-01','2026-01-01T00:00:00',NULL,100.0,1.0,NULL,NULL,NULL,2,0);
INSERT INTO "lots" VALUES(2,1,1,'L2','2026-01-02','2026-01-02T00:00:00',NULL,100.0,0.0,NULL,NULL,NULL,3,0);
INSERT INTO "lots" VALUES(3,2,1,'L2','2026-01-03','2026-01-03T00:00:00',NULL,50.0,9.0,NULL,NULL,NULL,2,0);
INSERT INTO "lots" VALUES(4,2,1,'L3','2026-01-03','2026-01-03T00:00:00',NULL,100.0,2.0,NULL,NULL,NULL,3,0);
INSERT INTO "lots" VALUES(5,3,1,'L1','2026-01-01','2026-01-01T00:00:00',NULL,100.0,4.0,NULL,NULL,NULL,2,0);
INSERT INTO "lots" VALUES(6,4,1,'L3','2026-01-03','2026-01-03T00:00:00',NULL,100.0,2.0,NULL,NULL,NULL,3,1);
CREATE TABLE marks (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "marks" VALUES('settings','e1f92f8ec0c596215e0911867b54d1bfe4471914b25dd76fef6cb8249c64ffc3');
INSERT INTO "marks" VALUES('learner','1');
INSERT INTO "marks" VALUES('outbox','4');
INSERT INTO "marks" VALUES('recent','3');
CREATE TABLE plans (
	revision INTEGER NOT NULL, 
	stream_id INTEGER NOT NULL, 
	settings_id INTEGER NOT NULL, 
	stage BIGINT NOT NULL, 
	n BIGINT NOT NULL, 
	lot_size DOUBLE, 
	risk DOUBLE, 
	accept_max DOUBLE, 
	accept_min DOUBLE, 
	accept_lower DOUBLE, 
	accept_upper DOUBLE, 
	accept_sd_max DOUBLE, 
	prior_mean DOUBLE, 
	prior_sd DOUBLE, 
	within_sd DOUBLE, 
	alpha DOUBLE, 
	beta DOUBLE, 
	shape DOUBLE, 
	rate DOUBLE, 
	scale DOUBLE, 
	flags TEXT NOT NULL, 
	PRIMARY KEY (revision, stream_id)
);
INSERT INTO "plans" VALUES(1,1,1,3,178,2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL,1.0,49.0,NULL,NULL,NULL,'starting_prior');
INSERT INTO "plans" VALUES(2,1,1,4,483,2000.0,1.90221085063347641148e+03,8.0,NULL,NULL,NULL,NULL,0.03,1.55295064537084408218e-02,NULL,3.58991969865914439807e+00,1.1607407025664566902e+02,NULL,NULL,NULL,'');
INSERT INTO "plans" VALUES(3,1,1,4,178,2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL,1.0,49.0,NULL,NULL,NULL,'starting_prior');
INSERT INTO "plans" VALUES(4,1,1,3,178,2000.0,1.41217405680067668071e+03,3.0,NULL,NULL,NULL,NULL,0.02,1.96039211763921368547e-02,NULL,1.0,49.0,NULL,NULL,NULL,'starting_prior');
CREATE TABLE revisions (
	revision INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	at TEXT NOT NULL, 
	code_version TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	file TEXT, 
	sha256 TEXT, 
	kept_as TEXT, 
	reason TEXT, 
	PRIMARY KEY (revision)
);
INSERT INTO "revisions" VALUES(1,'batch','2027-01-02T12:57:27+00:00','0.1.0','{"revision": 1, "files": ["batch-1.csv"], "lots": 2, "repeated": 0, "skipped": 0, "voided": 0, "replanned": 0, "cleared_holds": 0, "rejected_lots": [], "changed_decisions": [], "changed_processes": [], "silent_streams": [], "new_holds": [], "rejected_files": [], "waiting_files": []}','batch-1.csv','bdade1a1b573f2ae3ca3935c88d7d25463a632c6151eca3fcd1c0be77a80bb32','archive/batch-1.csv',NULL);
INSERT INTO "revisions" VALUES(2,'batch','2027-01-02T12:57:28+00:00','0.1.0','{"revision": 2, "files": ["batch-2.csv"], "lots": 2, "repeated": 0, "skipped": 0, "voided": 0, "replanned": 0, "cleared_holds": 0, "rejected_lots": [["a", "L2"], ["a", "L3"]], "changed_decisions": [["a", "L2"]], "changed_processes": [], "silent_streams": [], "new_holds": [["a", "L4", "defective is 9 but inspected is 8"]], "rejected_files": [], "waiting_files": []}','batch-2.csv','2ac5daccb295cffa12f33738f69525fbd115419d24502b6d368dbd8f9c7e7903','archive/batch-2.csv',NULL);
INSERT INTO "revisions" VALUES(3,'amendment','2027-01-02T12:57:29+00:00','0.1.0','{"revision": 3, "files": [], "lots": 1, "repeated": 0, "skipped": 0, "voided": 0, "replanned": 0, "cleared_holds": 0, "rejected_lots": [["a", "L1"]], "changed_decisions": [["a", "L1"]], "changed_processes": [], "silent_streams": [], "new_holds": [], "rejected_files": [], "waiting_files": []}','fix.csv','7557a7e132bd1143e3e1cd6cd5f5d3a4694e1304529657909534f0867abf8d29','archive/fix.csv','recounted');
INSERT INTO "revisions" VALUES(4,'amendment','2027-01-02T12:57:30+00:00','0.1.0','{"revision": 4, "files": [], "lots": 0, "repeated": 0, "skipped": 0, "voided": 1, "replanned": 0, "cleared_holds": 0, "rejected_lots": [], "changed_decisions": [], "changed_processes": [], "silent_streams": [], "new_holds": [], "rejected_files": [], "waiting_files": []}',NULL,NULL,NULL,'a mistake');
CREATE TABLE rounds (
	system TEXT NOT NULL, 
	round INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (system, round, revision)
);
CREATE TABLE settings (
	id INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "settings" VALUES(1,'{"change_rate": 0.005, "cost": 1.0, "escape_cost": 50.0, "estimator": "moments", "family": "binomial", "group_size": 1, "loss": "lot", "lot_size": 2000, "min_n": 2, "setup_cost": 0.0}');
CREATE TABLE states (
	stream_id INTEGER NOT NULL, 
	version TEXT NOT NULL, 
	latest BLOB NOT NULL, 
	previous BLOB, 
	PRIMARY KEY (stream_id)
);
INSERT INTO "states" VALUES(1,'1',X'000000000000004000000000000000409A9999999999A93F000000000000004006D686D3F628723F0000000000000000',X'000000000000F03F000000000000F03F7B14AE47E17AA43F000000000000F03FDC13C03D01DC533F0000000000000000');
CREATE TABLE streams (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	family TEXT NOT NULL, 
	loss TEXT NOT NULL, 
	learning_key TEXT NOT NULL, 
	settings_id INTEGER NOT NULL, 
	planned INTEGER, 
	last_lot TEXT, 
	last_date TEXT, 
	last_seen TEXT, 
	smallest_lot DOUBLE, 
	largest_lot DOUBLE, 
	silent BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "streams" VALUES(1,'a','a','binomial','lot','["binomial", "moments", [1.0, 49.0, 0.0], 1, null]',1,4,'L2','2026-01-02T00:00:00','2026-01-03T00:00:00',NULL,NULL,0);
CREATE INDEX lots_by_revision ON lots (revision, stream_id);
CREATE INDEX holds_by_status ON holds (status);
COMMIT;
