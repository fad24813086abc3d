-- A store of format 1, by `sqlite3 store.sqlite .dump`, less most of its ended jobs and tasks.
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE nightlies (
  id INTEGER PRIMARY KEY,
  commit_sha TEXT NOT NULL,
  version TEXT NOT NULL,
  revision TEXT NOT NULL,
  position INTEGER NOT NULL,
  seen_at REAL NOT NULL,
  on_branch INTEGER NOT NULL DEFAULT 1,
  UNIQUE (commit_sha, version)
);
INSERT INTO nightlies VALUES(1,'6ae52167cd606c562ed006435dda6b6aa4bd789f','','{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',1,1798214083.0772016048,1);
INSERT INTO nightlies VALUES(2,'631e4acc2de0895fb4aa089b37b8c74091542350','','{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',2,1798214083.5258257388,1);
INSERT INTO nightlies VALUES(3,'986876b40753950468657c13ad3bb7c72d374466','','{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',3,1798214085.4228579997,1);
INSERT INTO nightlies VALUES(4,'b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93','','{"commit":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',4,1798214087.0701720714,1);
CREATE TABLE nights (
  nightly INTEGER NOT NULL REFERENCES nightlies,
  testbed TEXT NOT NULL,
  plan TEXT NOT NULL,
  state TEXT NOT NULL,
  problem TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  canaries TEXT NOT NULL,
  updated_at REAL NOT NULL,
  PRIMARY KEY (nightly, testbed)
);
INSERT INTO nights VALUES(1,'local','f8a9803a9a49ad3ef63b','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"}','[]',1798214083.2664747238);
INSERT INTO nights VALUES(2,'local','f8a9803a9a49ad3ef63b','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"}','[]',1798214083.7054722309);
INSERT INTO nights VALUES(3,'local','f8a9803a9a49ad3ef63b','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"}','[]',1798214085.5974669456);
INSERT INTO nights VALUES(4,'local','f8a9803a9a49ad3ef63b','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"}','[]',1798214087.2586193084);
CREATE TABLE series (
  id INTEGER PRIMARY KEY,
  testbed TEXT NOT NULL,
  suite TEXT NOT NULL,
  cell TEXT NOT NULL,
  name TEXT NOT NULL,
  metric TEXT NOT NULL,
  unit TEXT NOT NULL,
  better TEXT NOT NULL,
  selector TEXT NOT NULL,
  baseline INTEGER NOT NULL DEFAULT 0,
  watch TEXT NOT NULL DEFAULT '{}',
  UNIQUE (testbed, suite, cell, name, metric)
);
INSERT INTO series VALUES(1,'local','ops','{}','sort','time','s','lower','',4,'{"explained":[2,3,4]}');
CREATE TABLE points (
  series INTEGER NOT NULL REFERENCES series,
  position INTEGER NOT NULL,
  nightly INTEGER NOT NULL REFERENCES nightlies,
  status TEXT NOT NULL,
  value REAL,
  spread REAL,
  PRIMARY KEY (series, position, nightly)
) WITHOUT ROWID;
INSERT INTO points VALUES(1,1,1,'ok',10.0,0.0);
INSERT INTO points VALUES(1,2,2,'ok',13.0,0.0);
INSERT INTO points VALUES(1,3,3,'ok',10.0,0.0);
INSERT INTO points VALUES(1,4,4,'ok',15.0,0.0);
CREATE TABLE cases (
  id INTEGER PRIMARY KEY,
  state TEXT NOT NULL,
  content TEXT NOT NULL,
  issue_number INTEGER,
  issue_url TEXT NOT NULL DEFAULT ''
);
INSERT INTO cases VALUES(1,'fixed','{"key":"96385d56cc5acd21031a","state":"fixed","reason":"986876b is back at the old level, since 986876b","raised_at":1798214083.7065425,"testbed":"local","base":{"id":1,"revision":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":1,"seen_at":1798214083.0772016,"on_branch":true},"affected":{"id":2,"revision":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":2,"seen_at":1798214083.5258257,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":10.0,"after":13.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7},"cause":"commit","commit":"631e4acc2de0895fb4aa089b37b8c74091542350"}],"bisection":{"verdict":"found","reason":"One change was found, and held up in fresh runs.","culprits":[{"commits":[{"sha":"631e4acc2de0895fb4aa089b37b8c74091542350","subject":"Sort by insertion","author_name":"Dev","author_email":"dev@example.invalid","time":1798214083.0}],"parent":{"sha":"6ae52167cd606c562ed006435dda6b6aa4bd789f","subject":"Add a sort","author_name":"Dev","author_email":"dev@example.invalid","time":1798214082.0},"repository":"","repository_url":"","via":"","before":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7}],"confidence":0.9999}],"benchmark_changes":[],"unexplained":[],"commits":1,"narrowed_good":"","narrowed_bad":"","narrowed_commits":0,"version_steps":[],"effort":{"builds":0,"runs":14,"time":0.206645761},"probed":{"key":{"testbed":"","suite":"","cell":{},"name":"","metric":""},"unit":"s","better":"lower","selector":""},"probes":[]},"culprit":{"commits":[{"sha":"631e4acc2de0895fb4aa089b37b8c74091542350","subject":"Sort by insertion","author_name":"Dev","author_email":"dev@example.invalid","time":1798214083.0}],"parent":{"sha":"6ae52167cd606c562ed006435dda6b6aa4bd789f","subject":"Add a sort","author_name":"Dev","author_email":"dev@example.invalid","time":1798214082.0},"repository":"","repository_url":"","via":"","before":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7}],"confidence":0.9999},"people":{"author":"","others":[],"pull_request_url":""},"whole_suite":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"past the threshold of 5%, exactly the same in 6 rounds","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":6}],"explanation":{"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798214083.7065425,"text":"1 benchmark changed between 6ae5216 and 631e4ac"},{"time":1798214083.7065425,"text":"running both builds in shuffled rounds"},{"time":1798214084.1221707,"text":"the change is real in 1 benchmark; searching 6ae5216..631e4ac for the commit"},{"time":1798214084.6736977,"text":"the culprit is 631e4ac \"Sort by insertion\"; measuring all suites there"},{"time":1798214084.6780658,"text":"looked up the culprit''s people"},{"time":1798214085.0847847,"text":"the culprit is 631e4ac \"Sort by insertion\""},{"time":1798214085.597467,"text":"986876b looks mended; running it beside the last unaffected build"},{"time":1798214085.8042216,"text":"it is back at the old level; searching for the commit that fixed it"},{"time":1798214086.3455942,"text":"986876b is back at the old level, since 986876b"}],"cc":[],"fix":{"revision":{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"last_affected":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"rows":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"unchanged","reason":"within the threshold of 5%, exactly the same in 3 rounds","status_before":"ok","status_after":"ok","before":10.0,"after":10.0,"change":0.0,"interval":{"low":0.0,"high":0.0},"exact":true,"rounds":3}],"commit":{"sha":"986876b40753950468657c13ad3bb7c72d374466","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.invalid","time":1798214085.0}},"filed":true}',NULL,'');
INSERT INTO cases VALUES(2,'dismissed','{"key":"f9468d2bdae17872ebed","state":"dismissed","dismissal":"joined","reason":"it is the fix of case 1","raised_at":1798214085.614139,"testbed":"local","base":{"id":2,"revision":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":2,"seen_at":1798214083.5258257,"on_branch":true},"affected":{"id":3,"revision":{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":3,"seen_at":1798214085.422858,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":false,"before":13.0,"after":10.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"improved","reason":"past the threshold of 5%, exactly the same in 6 rounds","status_before":"ok","status_after":"ok","before":13.0,"after":10.0,"change":-0.23076923076923078,"interval":{"low":-0.23076923076923078,"high":-0.23076923076923078},"exact":true,"rounds":6},"cause":"pending","commit":""}],"people":{"author":"","others":[],"pull_request_url":""},"whole_suite":[],"explanation":{"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798214085.614139,"text":"1 benchmark changed between 631e4ac and 986876b"},{"time":1798214085.614139,"text":"running both builds in shuffled rounds"},{"time":1798214086.7886198,"text":"it is the fix of case 1"}],"cc":[],"filed":false}',NULL,'');
INSERT INTO cases VALUES(3,'open','{"key":"2ea8779890004a4d18e2","state":"open","reason":"the culprit is b26ae4f \"Sort stably\"","raised_at":1798214087.2593296,"testbed":"local","base":{"id":3,"revision":{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":3,"seen_at":1798214085.422858,"on_branch":true},"affected":{"id":4,"revision":{"commit":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":4,"seen_at":1798214087.070172,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":10.0,"after":15.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7},"cause":"commit","commit":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93"}],"bisection":{"verdict":"found","reason":"One change was found, and held up in fresh runs.","culprits":[{"commits":[{"sha":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.invalid","time":1798214086.0}],"parent":{"sha":"986876b40753950468657c13ad3bb7c72d374466","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.invalid","time":1798214085.0},"repository":"","repository_url":"","via":"","before":{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7}],"confidence":0.9999}],"benchmark_changes":[],"unexplained":[],"commits":1,"narrowed_good":"","narrowed_bad":"","narrowed_commits":0,"version_steps":[],"effort":{"builds":0,"runs":14,"time":0.15121325200000002},"probed":{"key":{"testbed":"","suite":"","cell":{},"name":"","metric":""},"unit":"s","better":"lower","selector":""},"probes":[]},"culprit":{"commits":[{"sha":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.invalid","time":1798214086.0}],"parent":{"sha":"986876b40753950468657c13ad3bb7c72d374466","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.invalid","time":1798214085.0},"repository":"","repository_url":"","via":"","before":{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7}],"confidence":0.9999},"people":{"author":"","others":[],"pull_request_url":""},"whole_suite":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"past the threshold of 5%, exactly the same in 6 rounds","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":6}],"explanation":{"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798214087.2593296,"text":"1 benchmark changed between 986876b and b26ae4f"},{"time":1798214087.2593296,"text":"running both builds in shuffled rounds"},{"time":1798214087.6961913,"text":"the change is real in 1 benchmark; searching 986876b..b26ae4f for the commit"},{"time":1798214088.1450143,"text":"the culprit is b26ae4f \"Sort stably\"; measuring all suites there"},{"time":1798214088.152566,"text":"looked up the culprit''s people"},{"time":1798214088.52979,"text":"the culprit is b26ae4f \"Sort stably\""}],"cc":[],"filed":true}',NULL,'');
CREATE TABLE waivers (
  pull_request INTEGER PRIMARY KEY,
  content TEXT NOT NULL
);
CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  owner_kind TEXT NOT NULL,
  owner_id INTEGER NOT NULL,
  priority INTEGER NOT NULL,
  testbed TEXT NOT NULL,
  budget REAL NOT NULL,
  benches TEXT NOT NULL,
  kind TEXT NOT NULL,
  request TEXT NOT NULL,
  is_foreign INTEGER NOT NULL,
  state TEXT NOT NULL,
  paused INTEGER NOT NULL DEFAULT 0,
  progress TEXT NOT NULL DEFAULT '',
  failure TEXT NOT NULL DEFAULT '',
  bad_input INTEGER NOT NULL DEFAULT 0,
  answer TEXT
);
INSERT INTO tasks VALUES(1,'nightly',1,1,'local',43200.0,'[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,'{"readings":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"status":"ok","value":10.0,"spread":0.0,"reason":""}],"failures":[],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"canaries":[],"commit":""}');
INSERT INTO tasks VALUES(2,'nightly',2,1,'local',43200.0,'[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,'{"readings":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"status":"ok","value":13.0,"spread":0.0,"reason":""}],"failures":[],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"canaries":[],"commit":""}');
INSERT INTO tasks VALUES(3,'case',1,2,'local',43200.0,'[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[{"name":"sort","selector":""}],"profile":"","explain_only":false},"sources":[],"runs":3}]','compare','{"before":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"focus":{"targets":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"threshold":0.05}],"tests":"*"}}',0,'done',0,'rounds 4 to 6','',0,'{"rows":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"past the threshold of 5%, exactly the same in 6 rounds","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":6}],"failures":[],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"effort":{"builds":0,"runs":12,"time":0.181398456},"versions":[],"warnings":[]}');
INSERT INTO tasks VALUES(4,'case',1,2,'local',43200.0,'[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[{"name":"sort","selector":""}],"profile":"","explain_only":false},"sources":[],"runs":3}]','bisect','{"good":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"bad":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"focus":{"targets":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"threshold":0.05}],"tests":"*"},"confidence":0.99}',0,'done',0,'1 of 1 commit left (6ae5216..631e4ac); 0 builds and 8 runs so far; about 0.1 s to go','',0,'{"verdict":"found","reason":"One change was found, and held up in fresh runs.","culprits":[{"commits":[{"sha":"631e4acc2de0895fb4aa089b37b8c74091542350","subject":"Sort by insertion","author_name":"Dev","author_email":"dev@example.invalid","time":1798214083.0}],"parent":{"sha":"6ae52167cd606c562ed006435dda6b6aa4bd789f","subject":"Add a sort","author_name":"Dev","author_email":"dev@example.invalid","time":1798214082.0},"repository":"","repository_url":"","via":"","before":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7}],"confidence":0.9999}],"benchmark_changes":[],"unexplained":[],"commits":1,"narrowed_good":"","narrowed_bad":"","narrowed_commits":0,"version_steps":[],"effort":{"builds":0,"runs":14,"time":0.206645761},"probed":{"key":{"testbed":"","suite":"","cell":{},"name":"","metric":""},"unit":"s","better":"lower","selector":""},"probes":[]}');
INSERT INTO tasks VALUES(6,'nightly',3,1,'local',43200.0,'[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"986876b40753950468657c13ad3bb7c72d374466","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,'{"readings":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"status":"ok","value":10.0,"spread":0.0,"reason":""}],"failures":[],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"canaries":[],"commit":""}');
INSERT INTO tasks VALUES(10,'nightly',4,1,'local',43200.0,'[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,'{"readings":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"status":"ok","value":15.0,"spread":0.0,"reason":""}],"failures":[],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"canaries":[],"commit":""}');
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  task INTEGER NOT NULL REFERENCES tasks,
  label TEXT NOT NULL,
  state TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT '',
  started_at REAL,
  job TEXT NOT NULL,
  result TEXT
);
INSERT INTO jobs VALUES(1,'1-a705157d',1,'measure','done',0,0.0,'',1798214083.0793590545,'{"builds":[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"revision":{"commit":"6ae52167cd606c562ed006435dda6b6aa4bd789f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}],"workloads":[{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false}],"rounds":3,"seed":1048576,"canaries":true,"profile":false,"id":"","machine":{"core_list":[],"gpu_list":[],"shield":false,"strict":false,"canaries":true,"user":""},"workspace":"","config_dir":"","cache_size":100000000000,"needed_builds":[],"repositories":[],"submodules":[],"downloads":[]}','{"builds":[{"build":0,"status":"ok","started":0,"duration":0.03385222,"reason":"","log":"","commit":"","packages":{}}],"runs":[{"build":0,"workload":0,"round":0,"status":"ok","reason":"","log":"/srv/demo/.perfsheriff/jobs/1-a705157d/logs/round-0-workload-0-build-0.1.log","started":1,"duration":0.004323558,"disturbance":"","peak_memory":3477504,"peak_gpu_memory":0,"results":{"format":"perfsheriff","commit":"","environment":{},"measurements":[{"name":"sort","metric":"time","unit":"s","better":"lower","status":"ok","value":10.0,"samples":[],"reason":"","selector":""}]},"profile":{"entries":[],"failure":""}},{"build":0,"workload":0,"round":1,"status":"ok","reason":"","log":"/srv/demo/.perfsheriff/jobs/1-a705157d/logs/round-1-workload-0-build-0.1.log","started":1,"duration":0.009943821,"disturbance":"","peak_memory":3489792,"peak_gpu_memory":0,"results":{"format":"perfsheriff","commit":"","environment":{},"measurements":[{"name":"sort","metric":"time","unit":"s","better":"lower","status":"ok","value":10.0,"samples":[],"reason":"","selector":""}]},"profile":{"entries":[],"failure":""}},{"build":0,"workload":0,"round":2,"status":"ok","reason":"","log":"/srv/demo/.perfsheriff/jobs/1-a705157d/logs/round-2-workload-0-build-0.1.log","started":1,"duration":0.01589008,"disturbance":"","peak_memory":3493888,"peak_gpu_memory":0,"results":{"format":"perfsheriff","commit":"","environment":{},"measurements":[{"name":"sort","metric":"time","unit":"s","better":"lower","status":"ok","value":10.0,"samples":[],"reason":"","selector":""}]},"profile":{"entries":[],"failure":""}}],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"canaries":[],"kept_builds":["b51a0da16f60b0c45b9e"],"fault":"","fault_may_pass":false}');
INSERT INTO jobs VALUES(2,'2-22f4e5f8',2,'measure','done',0,0.0,'',1798214083.5329413413,'{"builds":[{"recipe":{"command":"","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":""},"revision":{"commit":"631e4acc2de0895fb4aa089b37b8c74091542350","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}],"workloads":[{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false}],"rounds":3,"seed":2097152,"canaries":true,"profile":false,"id":"","machine":{"core_list":[],"gpu_list":[],"shield":false,"strict":false,"canaries":true,"user":""},"workspace":"","config_dir":"","cache_size":100000000000,"needed_builds":[],"repositories":[],"submodules":[],"downloads":[]}','{"builds":[{"build":0,"status":"ok","started":0,"duration":0.037919036,"reason":"","log":"","commit":"","packages":{}}],"runs":[{"build":0,"workload":0,"round":0,"status":"ok","reason":"","log":"/srv/demo/.perfsheriff/jobs/2-22f4e5f8/logs/round-0-workload-0-build-0.1.log","started":1,"duration":0.01121689,"disturbance":"","peak_memory":3473408,"peak_gpu_memory":0,"results":{"format":"perfsheriff","commit":"","environment":{},"measurements":[{"name":"sort","metric":"time","unit":"s","better":"lower","status":"ok","value":13.0,"samples":[],"reason":"","selector":""}]},"profile":{"entries":[],"failure":""}},{"build":0,"workload":0,"round":1,"status":"ok","reason":"","log":"/srv/demo/.perfsheriff/jobs/2-22f4e5f8/logs/round-1-workload-0-build-0.1.log","started":1,"duration":0.017776754,"disturbance":"","peak_memory":3473408,"peak_gpu_memory":0,"results":{"format":"perfsheriff","commit":"","environment":{},"measurements":[{"name":"sort","metric":"time","unit":"s","better":"lower","status":"ok","value":13.0,"samples":[],"reason":"","selector":""}]},"profile":{"entries":[],"failure":""}},{"build":0,"workload":0,"round":2,"status":"ok","reason":"","log":"/srv/demo/.perfsheriff/jobs/2-22f4e5f8/logs/round-2-workload-0-build-0.1.log","started":1,"duration":0.011291801,"disturbance":"","peak_memory":3473408,"peak_gpu_memory":0,"results":{"format":"perfsheriff","commit":"","environment":{},"measurements":[{"name":"sort","metric":"time","unit":"s","better":"lower","status":"ok","value":13.0,"samples":[],"reason":"","selector":""}]},"profile":{"entries":[],"failure":""}}],"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"AMD EPYC (family 26, model 2)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1000065","smt":"off"},"canaries":[],"kept_builds":["b51a0da16f60b0c45b9e","c0ce739bc3525fafc95b"],"fault":"","fault_may_pass":false}');
CREATE TABLE job_builds (
  job INTEGER NOT NULL REFERENCES jobs,
  build_key TEXT NOT NULL,
  PRIMARY KEY (job, build_key)
) WITHOUT ROWID;
INSERT INTO job_builds VALUES(1,'b51a0da16f60b0c45b9e');
INSERT INTO job_builds VALUES(2,'c0ce739bc3525fafc95b');
CREATE TABLE lookups (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  owner_kind TEXT NOT NULL,
  owner_id INTEGER NOT NULL,
  kind TEXT NOT NULL,
  question TEXT NOT NULL,
  patient INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL DEFAULT 0,
  held INTEGER NOT NULL DEFAULT 0,
  settled INTEGER NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT '',
  bad_input INTEGER NOT NULL DEFAULT 0,
  answer TEXT
);
CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  subject INTEGER NOT NULL,
  payload TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL,
  held INTEGER NOT NULL,
  failure TEXT NOT NULL DEFAULT ''
);
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  case_id INTEGER NOT NULL,
  order_id INTEGER NOT NULL,
  text TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  not_before REAL NOT NULL DEFAULT 0,
  held INTEGER NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT ''
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  repo TEXT NOT NULL,
  thread INTEGER NOT NULL,
  comment INTEGER,
  case_id INTEGER NOT NULL,
  state TEXT NOT NULL,
  content TEXT NOT NULL,
  reply_id INTEGER NOT NULL DEFAULT 0,
  UNIQUE (repo, comment)
);
CREATE TABLE marks (
  name TEXT PRIMARY KEY,
  time REAL NOT NULL,
  text TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO marks VALUES('good_night',1798214087.2586193084,'');
INSERT INTO marks VALUES('good_poll',1798214087.0701720714,'b26ae4fa4d5493de0c4cc9473cc65fc851dd3b93');
INSERT INTO marks VALUES('new_build',1798214087.0701720714,'');
INSERT INTO marks VALUES('poll',1798214087.0701720714,'');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('lookups',12);
INSERT INTO sqlite_sequence VALUES('inbox',65);
INSERT INTO sqlite_sequence VALUES('outbox',8);
CREATE INDEX nightlies_by_position ON nightlies (position);
CREATE INDEX cases_by_state ON cases (state);
CREATE INDEX tasks_by_state ON tasks (state);
CREATE INDEX tasks_by_owner ON tasks (owner_kind, owner_id);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_task ON jobs (task);
CREATE INDEX lookups_by_owner ON lookups (owner_kind, owner_id);
CREATE INDEX lookups_waiting ON lookups (not_before) WHERE NOT settled;
CREATE INDEX orders_by_state ON orders (state);
COMMIT;
PRAGMA user_version = 1;
