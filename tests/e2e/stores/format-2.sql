-- A store of format 2, by `sqlite3 store.sqlite .dump`, less its ended jobs and most tasks.
-- format-2.history is its repository, by `git fast-export main`.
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
INSERT INTO nightlies VALUES(1,'a0340b4ff4fd92d8372593b0c4213ec0f42f4540','','{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',1,1798721388.0781829357,1);
INSERT INTO nightlies VALUES(2,'c0d4831632dce9d712a081193dddd90a1153eaaf','','{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',2,1798721388.4947371483,1);
INSERT INTO nightlies VALUES(3,'39ae9237bc6c8b3dbd1d07d9d83199ff417d016f','','{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',3,1798721390.8414115906,1);
INSERT INTO nightlies VALUES(4,'0694ad81f7e32612dcfd0f0ae87781a9ae48252c','','{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',4,1798721394.2642536162,1);
INSERT INTO nightlies VALUES(5,'545c76b98c8a93248c46682b2652c31e5b0beec7','','{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}',5,1798721396.7591712474,1);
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
INSERT INTO nights VALUES(1,'local','4e686e9dab3e973337d4','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"}','[]',1798721388.2436532974);
INSERT INTO nights VALUES(2,'local','4e686e9dab3e973337d4','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"}','[]',1798721388.6487185954);
INSERT INTO nights VALUES(3,'local','4e686e9dab3e973337d4','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"}','[]',1798721390.9917001724);
INSERT INTO nights VALUES(4,'local','4e686e9dab3e973337d4','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"}','[]',1798721394.427052021);
INSERT INTO nights VALUES(5,'local','4e686e9dab3e973337d4','measured','','{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"}','[]',1798721396.8949837684);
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
INSERT INTO series VALUES(1,'local','ops','{}','sort','time','s','lower','',5,'{"explained":[2,3,4,5]}');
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
INSERT INTO points VALUES(1,5,5,'ok',27.0,0.0);
CREATE TABLE cases (
  id INTEGER PRIMARY KEY,
  state TEXT NOT NULL,
  content TEXT NOT NULL,
  issue_number INTEGER,
  issue_url TEXT NOT NULL DEFAULT ''
);
INSERT INTO cases VALUES(1,'fixed','{"key":"d412bb5d6988b42a71bc","state":"fixed","reason":"39ae923 is back at the old level, since 39ae923","raised_at":1798721388.6521227,"testbed":"local","base":{"id":1,"revision":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":1,"seen_at":1798721388.078183,"on_branch":true},"affected":{"id":2,"revision":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":2,"seen_at":1798721388.4947371,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":10.0,"after":13.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7},"cause":"commit","commit":"c0d4831632dce9d712a081193dddd90a1153eaaf"}],"bisection":{"verdict":"found","reason":"One change was found, and held up in fresh runs.","culprits":[{"commits":[{"sha":"c0d4831632dce9d712a081193dddd90a1153eaaf","subject":"Sort by insertion","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","subject":"Start","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7}],"confidence":0.9999}],"benchmark_changes":[],"unexplained":[],"commits":1,"narrowed_good":"","narrowed_bad":"","narrowed_commits":0,"versions":0,"version_steps":[],"effort":{"builds":0,"runs":14,"time":0.09251100300000001},"probed":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"probes":[{"revision":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"subject":"Start","status":"ok","values":[10.0,10.0,10.0,10.0,10.0,10.0,10.0]},{"revision":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"subject":"Sort by insertion","status":"ok","values":[13.0,13.0,13.0,13.0,13.0,13.0,13.0]}]},"culprit":{"commits":[{"sha":"c0d4831632dce9d712a081193dddd90a1153eaaf","subject":"Sort by insertion","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","subject":"Start","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7}],"confidence":0.9999},"people":{"author":"@bystander","others":[],"pull_request_url":""},"explanation":{"stage":"done","spent":0.098801297,"warnings":[],"unmeasured":[],"versions":[],"profiles":[],"latest":{"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"rows":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"inconclusive","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":10.0,"change":0.0,"exact":false,"rounds":0}],"affected":0},"chart":{"series_id":1,"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"points":[{"label":"a0340b4","value":10.0},{"label":"c0d4831","value":13.0},{"label":"39ae923","value":10.0}]}},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798721388.6521227,"text":"1 benchmark changed between a0340b4 and c0d4831"},{"time":1798721388.6521227,"text":"running both builds in shuffled rounds"},{"time":1798721388.9671876,"text":"the change is real in 1 benchmark; searching a0340b4..c0d4831 for the commit"},{"time":1798721389.2953765,"text":"the culprit is c0d4831 \"Sort by insertion\"; measuring all suites there"},{"time":1798721389.3233142,"text":"looked up the culprit''s people"},{"time":1798721389.6201787,"text":"the culprit is c0d4831 \"Sort by insertion\""},{"time":1798721390.9917002,"text":"39ae923 looks mended; running it beside the last unaffected build"},{"time":1798721391.147877,"text":"it is back at the old level; searching for the commit that fixed it"},{"time":1798721391.4869509,"text":"39ae923 is back at the old level, since 39ae923"}],"cc":[],"fix":{"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"last_affected":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"rows":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"unchanged","reason":"within the threshold of 5%, exactly the same in 3 rounds","status_before":"ok","status_after":"ok","before":10.0,"after":10.0,"change":0.0,"interval":{"low":0.0,"high":0.0},"exact":true,"rounds":3}],"commit":{"sha":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}},"filed":true}',1,'http://127.0.0.1:34903/acme/widget/issues/1');
INSERT INTO cases VALUES(2,'dismissed','{"key":"3b5a87429d1493d13cc8","state":"dismissed","dismissal":"joined","reason":"it is the fix of case 1","raised_at":1798721391.003134,"testbed":"local","base":{"id":2,"revision":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":2,"seen_at":1798721388.4947371,"on_branch":true},"affected":{"id":3,"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":3,"seen_at":1798721390.8414116,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":false,"before":13.0,"after":10.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"improved","reason":"past the threshold of 5%, exactly the same in 6 rounds","status_before":"ok","status_after":"ok","before":13.0,"after":10.0,"change":-0.23076923076923078,"interval":{"low":-0.23076923076923078,"high":-0.23076923076923078},"exact":true,"rounds":6},"cause":"pending","commit":""}],"people":{"author":"","others":[],"pull_request_url":""},"explanation":{"stage":"revert","spent":0.0,"warnings":[],"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798721391.003134,"text":"1 benchmark changed between c0d4831 and 39ae923"},{"time":1798721391.003134,"text":"running both builds in shuffled rounds"},{"time":1798721391.8008165,"text":"it is the fix of case 1"}],"cc":[],"filed":false}',NULL,'');
INSERT INTO cases VALUES(3,'open','{"key":"a1b93b70c9bdb8e708f4","state":"open","reason":"the culprit is 0694ad8 \"Sort stably\"","raised_at":1798721394.4284186,"testbed":"local","base":{"id":3,"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":3,"seen_at":1798721390.8414116,"on_branch":true},"affected":{"id":4,"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":4,"seen_at":1798721394.2642536,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":10.0,"after":15.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7},"cause":"commit","commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c"}],"bisection":{"verdict":"found","reason":"One change was found, and held up in fresh runs.","culprits":[{"commits":[{"sha":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7}],"confidence":0.9999}],"benchmark_changes":[],"unexplained":[],"commits":1,"narrowed_good":"","narrowed_bad":"","narrowed_commits":0,"versions":0,"version_steps":[],"effort":{"builds":0,"runs":14,"time":0.141508604},"probed":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"probes":[{"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"subject":"Sort by merging","status":"ok","values":[10.0,10.0,10.0,10.0,10.0,10.0,10.0]},{"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"subject":"Sort stably","status":"ok","values":[15.0,15.0,15.0,15.0,15.0,15.0,15.0]}]},"culprit":{"commits":[{"sha":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7}],"confidence":0.9999},"people":{"author":"@bystander","others":[],"pull_request_url":""},"explanation":{"stage":"done","spent":0.108806716,"warnings":[],"unmeasured":[],"versions":[],"profiles":[],"latest":{"revision":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"rows":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"inconclusive","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":27.0,"change":1.7000000000000002,"exact":false,"rounds":0}],"affected":1},"chart":{"series_id":1,"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"points":[{"label":"a0340b4","value":10.0},{"label":"c0d4831","value":13.0},{"label":"39ae923","value":10.0},{"label":"0694ad8","value":15.0},{"label":"545c76b","value":27.0}]}},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798721394.4284186,"text":"1 benchmark changed between 39ae923 and 0694ad8"},{"time":1798721394.4284186,"text":"running both builds in shuffled rounds"},{"time":1798721394.7534754,"text":"the change is real in 1 benchmark; searching 39ae923..0694ad8 for the commit"},{"time":1798721395.1226625,"text":"the culprit is 0694ad8 \"Sort stably\"; measuring all suites there"},{"time":1798721395.1516564,"text":"looked up the culprit''s people"},{"time":1798721395.4880102,"text":"the culprit is 0694ad8 \"Sort stably\""}],"cc":[],"filed":true}',2,'http://127.0.0.1:34903/acme/widget/issues/2');
INSERT INTO cases VALUES(4,'accepted','{"key":"2d5b8f00bb3b87283c6d","state":"accepted","reason":"waived by maintainer: safety comes first","raised_at":1798721396.8993084,"testbed":"local","base":{"id":4,"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":4,"seen_at":1798721394.2642536,"on_branch":true},"affected":{"id":5,"revision":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":5,"seen_at":1798721396.7591712,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":15.0,"after":27.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":15.0,"after":27.0,"change":0.8,"interval":{"low":0.8,"high":0.8},"exact":true,"rounds":7},"cause":"commit","commit":"545c76b98c8a93248c46682b2652c31e5b0beec7"}],"bisection":{"verdict":"found","reason":"One change was found, and held up in fresh runs.","culprits":[{"commits":[{"sha":"545c76b98c8a93248c46682b2652c31e5b0beec7","subject":"Check the bounds","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":15.0,"after":27.0,"change":0.8,"interval":{"low":0.8,"high":0.8},"exact":true,"rounds":7}],"confidence":0.9999}],"benchmark_changes":[],"unexplained":[],"commits":1,"narrowed_good":"","narrowed_bad":"","narrowed_commits":0,"versions":0,"version_steps":[],"effort":{"builds":0,"runs":14,"time":0.135135478},"probed":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"probes":[{"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"subject":"Sort stably","status":"ok","values":[15.0,15.0,15.0,15.0,15.0,15.0,15.0]},{"revision":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"subject":"Check the bounds","status":"ok","values":[27.0,27.0,27.0,27.0,27.0,27.0,27.0]}]},"culprit":{"commits":[{"sha":"545c76b98c8a93248c46682b2652c31e5b0beec7","subject":"Check the bounds","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":15.0,"after":27.0,"change":0.8,"interval":{"low":0.8,"high":0.8},"exact":true,"rounds":7}],"confidence":0.9999},"people":{"author":"@bystander","others":[],"pull_request_url":""},"explanation":{"stage":"done","spent":0.10658001499999999,"warnings":[],"unmeasured":[],"versions":[],"profiles":[],"latest":{"revision":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"rows":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"inconclusive","reason":"","status_before":"ok","status_after":"ok","before":15.0,"after":27.0,"change":0.8,"exact":false,"rounds":0}],"affected":1},"chart":{"series_id":1,"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"points":[{"label":"a0340b4","value":10.0},{"label":"c0d4831","value":13.0},{"label":"39ae923","value":10.0},{"label":"0694ad8","value":15.0},{"label":"545c76b","value":27.0}]}},"fingerprint":{"compiler":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","cores":"1","cpu":"Intel(R) Xeon(R) Processor @ 2.80GHz (family 6, model 106)","huge_pages":"madvise","hypervisor":"unnamed","kernel":"7.3.0-fc-v793","microcode":"0x1","smt":"off"},"machine_changes":[],"run_url":"","timeline":[{"time":1798721396.8993084,"text":"1 benchmark changed between 0694ad8 and 545c76b"},{"time":1798721396.8993084,"text":"running both builds in shuffled rounds"},{"time":1798721397.204113,"text":"the change is real in 1 benchmark; searching 0694ad8..545c76b for the commit"},{"time":1798721397.6030812,"text":"the culprit is 545c76b \"Check the bounds\"; measuring all suites there"},{"time":1798721397.6276016,"text":"looked up the culprit''s people"},{"time":1798721397.9743943,"text":"the culprit is 545c76b \"Check the bounds\""},{"time":1798721400.3071826,"text":"waived by maintainer: safety comes first"}],"cc":[],"waiver":{"who":"maintainer","reason":"safety comes first","time":1798721400.3071826,"sizes":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":15.0,"after":27.0,"change":0.8,"interval":{"low":0.8,"high":0.8},"exact":true,"rounds":7}]},"filed":true}',3,'http://127.0.0.1:34903/acme/widget/issues/3');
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
INSERT INTO tasks VALUES(1,'nightly',1,1,'local',43200.0,'[{"recipe":{"command":"true","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":"","files":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,NULL);
INSERT INTO tasks VALUES(2,'nightly',2,1,'local',43200.0,'[{"recipe":{"command":"true","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":"","files":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,NULL);
INSERT INTO tasks VALUES(6,'nightly',3,1,'local',43200.0,'[{"recipe":{"command":"true","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":"","files":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,NULL);
INSERT INTO tasks VALUES(10,'nightly',4,1,'local',43200.0,'[{"recipe":{"command":"true","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":"","files":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,NULL);
INSERT INTO tasks VALUES(14,'nightly',5,1,'local',43200.0,'[{"recipe":{"command":"true","setup":"","timeout":7200.0,"venv":false,"incremental":false,"env":{},"install":"","commit_command":"","index_url":"","files":""},"workload":{"suite":"ops","cell":{},"command":"cat figures.json","format":"auto","env":{},"gpus":0,"timeout":1200.0,"tests":[],"profile":"","explain_only":false},"sources":[],"runs":3}]','measure','{"revision":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""}}',0,'done',0,'building, then 3 runs of 1 suite cell','',0,NULL);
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
CREATE TABLE job_builds (
  job INTEGER NOT NULL REFERENCES jobs,
  build_key TEXT NOT NULL,
  PRIMARY KEY (job, build_key)
) WITHOUT ROWID;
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
INSERT INTO orders VALUES(1,'acme/widget',3,5000000007,4,'done','{"state":"done","remark":{"repo":"acme/widget","thread":3,"id":5000000007,"author":"maintainer","written_at":1798721400.0,"text":""},"lines":["/perf accept safety comes first"],"case_id":4,"on_pull_request":false,"answers":["Accepted at its measured size: safety comes first\n\nIf it grows past that, a new case is raised."],"task":0,"progress":"","compared":0}',5000000010);
CREATE TABLE marks (
  name TEXT PRIMARY KEY,
  time REAL NOT NULL,
  text TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO marks VALUES('bookmarks',1798721400.3027555942,'{"first_start":1798721387.9715924,"by_repo":{"acme/widget":{"newest":1798721400.0,"seen":[[5000000004,1798721394.0],[5000000007,1798721400.0]]}}}');
INSERT INTO marks VALUES('comment_poll',1798721400.3027555942,'');
INSERT INTO marks VALUES('good_night',1798721396.8949837684,'');
INSERT INTO marks VALUES('good_poll',1798721400.3017508983,'545c76b98c8a93248c46682b2652c31e5b0beec7');
INSERT INTO marks VALUES('new_build',1798721396.7591712474,'');
INSERT INTO marks VALUES('poll',1798721400.3017508983,'');
INSERT INTO marks VALUES('step',1798721400.3071825504,'100 0');
CREATE TABLE versions (
  version TEXT PRIMARY KEY,
  position INTEGER NOT NULL
);
CREATE TABLE case_briefs (
  id INTEGER PRIMARY KEY REFERENCES cases,
  testbed TEXT NOT NULL,
  signals INTEGER NOT NULL,
  to_culprit REAL,
  content TEXT NOT NULL
);
INSERT INTO case_briefs VALUES(1,'local',1,0.80063939094543457031,'{"key":"d412bb5d6988b42a71bc","state":"fixed","reason":"39ae923 is back at the old level, since 39ae923","raised_at":1798721388.6521227,"testbed":"local","base":{"id":1,"revision":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":1,"seen_at":1798721388.078183,"on_branch":true},"affected":{"id":2,"revision":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":2,"seen_at":1798721388.4947371,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":10.0,"after":13.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":13.0,"change":0.3,"interval":{"low":0.3,"high":0.3},"exact":true,"rounds":7},"cause":"commit","commit":"c0d4831632dce9d712a081193dddd90a1153eaaf"}],"culprit":{"commits":[{"sha":"c0d4831632dce9d712a081193dddd90a1153eaaf","subject":"Sort by insertion","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","subject":"Start","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"a0340b4ff4fd92d8372593b0c4213ec0f42f4540","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[],"confidence":0.9999},"people":{"author":"@bystander","others":[],"pull_request_url":""},"explanation":{"stage":"revert","spent":0.0,"warnings":[],"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{},"machine_changes":[],"run_url":"","timeline":[],"cc":[],"fix":{"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"last_affected":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"rows":[],"commit":{"sha":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}},"filed":true}');
INSERT INTO case_briefs VALUES(2,'local',1,NULL,'{"key":"3b5a87429d1493d13cc8","state":"dismissed","dismissal":"joined","reason":"it is the fix of case 1","raised_at":1798721391.003134,"testbed":"local","base":{"id":2,"revision":{"commit":"c0d4831632dce9d712a081193dddd90a1153eaaf","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":2,"seen_at":1798721388.4947371,"on_branch":true},"affected":{"id":3,"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":3,"seen_at":1798721390.8414116,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":false,"before":13.0,"after":10.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"improved","reason":"past the threshold of 5%, exactly the same in 6 rounds","status_before":"ok","status_after":"ok","before":13.0,"after":10.0,"change":-0.23076923076923078,"interval":{"low":-0.23076923076923078,"high":-0.23076923076923078},"exact":true,"rounds":6},"cause":"pending","commit":""}],"people":{"author":"","others":[],"pull_request_url":""},"explanation":{"stage":"revert","spent":0.0,"warnings":[],"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{},"machine_changes":[],"run_url":"","timeline":[],"cc":[],"filed":false}');
INSERT INTO case_briefs VALUES(3,'local',1,0.85840892791748046875,'{"key":"a1b93b70c9bdb8e708f4","state":"open","reason":"the culprit is 0694ad8 \"Sort stably\"","raised_at":1798721394.4284186,"testbed":"local","base":{"id":3,"revision":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":3,"seen_at":1798721390.8414116,"on_branch":true},"affected":{"id":4,"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":4,"seen_at":1798721394.2642536,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":10.0,"after":15.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":10.0,"after":15.0,"change":0.5,"interval":{"low":0.5,"high":0.5},"exact":true,"rounds":7},"cause":"commit","commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c"}],"culprit":{"commits":[{"sha":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","subject":"Sort by merging","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"39ae9237bc6c8b3dbd1d07d9d83199ff417d016f","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[],"confidence":0.9999},"people":{"author":"@bystander","others":[],"pull_request_url":""},"explanation":{"stage":"revert","spent":0.0,"warnings":[],"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{},"machine_changes":[],"run_url":"","timeline":[],"cc":[],"filed":true}');
INSERT INTO case_briefs VALUES(4,'local',1,0.84390997886657714843,'{"key":"2d5b8f00bb3b87283c6d","state":"accepted","reason":"waived by maintainer: safety comes first","raised_at":1798721396.8993084,"testbed":"local","base":{"id":4,"revision":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":4,"seen_at":1798721394.2642536,"on_branch":true},"affected":{"id":5,"revision":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"position":5,"seen_at":1798721396.7591712,"on_branch":true},"signals":[{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"kind":"step","threshold":0.05,"worse":true,"before":15.0,"after":27.0,"rerun":{"series":{"key":{"testbed":"local","suite":"ops","cell":{},"name":"sort","metric":"time"},"unit":"s","better":"lower","selector":""},"verdict":"regressed","reason":"","status_before":"ok","status_after":"ok","before":15.0,"after":27.0,"change":0.8,"interval":{"low":0.8,"high":0.8},"exact":true,"rounds":7},"cause":"commit","commit":"545c76b98c8a93248c46682b2652c31e5b0beec7"}],"culprit":{"commits":[{"sha":"545c76b98c8a93248c46682b2652c31e5b0beec7","subject":"Check the bounds","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0}],"parent":{"sha":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","subject":"Sort stably","author_name":"Dev","author_email":"dev@example.com","time":1798721387.0},"repository":"","repository_url":"","via":"","before":{"commit":"0694ad81f7e32612dcfd0f0ae87781a9ae48252c","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"after":{"commit":"545c76b98c8a93248c46682b2652c31e5b0beec7","version":"","companions":[],"submodules":[],"overlay":{"commit":"","globs":[]},"packages":[],"revert":""},"effects":[],"confidence":0.9999},"people":{"author":"@bystander","others":[],"pull_request_url":""},"explanation":{"stage":"revert","spent":0.0,"warnings":[],"unmeasured":[],"versions":[],"profiles":[]},"fingerprint":{},"machine_changes":[],"run_url":"","timeline":[],"cc":[],"waiver":{"who":"maintainer","reason":"safety comes first","time":1798721400.3071826,"sizes":[]},"filed":true}');
CREATE TABLE case_series (
  case_id INTEGER NOT NULL REFERENCES cases,
  series INTEGER NOT NULL REFERENCES series,
  cause TEXT NOT NULL,
  PRIMARY KEY (case_id, series)
) WITHOUT ROWID;
INSERT INTO case_series VALUES(1,1,'commit');
INSERT INTO case_series VALUES(2,1,'pending');
INSERT INTO case_series VALUES(3,1,'commit');
INSERT INTO case_series VALUES(4,1,'commit');
CREATE TABLE case_rows (
  case_id INTEGER NOT NULL REFERENCES cases,
  place INTEGER NOT NULL,
  testbed TEXT NOT NULL,
  suite TEXT NOT NULL,
  cell TEXT NOT NULL,
  name TEXT NOT NULL,
  metric TEXT NOT NULL,
  unit TEXT NOT NULL,
  better TEXT NOT NULL,
  selector TEXT NOT NULL,
  verdict TEXT NOT NULL,
  reason TEXT NOT NULL,
  status_before TEXT NOT NULL,
  status_after TEXT NOT NULL,
  before REAL,
  after REAL,
  change REAL,
  exact INTEGER NOT NULL,
  rounds INTEGER NOT NULL,
  low REAL,
  high REAL,
  PRIMARY KEY (case_id, place)
) WITHOUT ROWID;
INSERT INTO case_rows VALUES(1,0,'local','ops','{}','sort','time','s','lower','','regressed','past the threshold of 5%, exactly the same in 6 rounds','ok','ok',10.0,13.0,0.29999999999999998889,1,6,0.29999999999999998889,0.29999999999999998889);
INSERT INTO case_rows VALUES(3,0,'local','ops','{}','sort','time','s','lower','','regressed','past the threshold of 5%, exactly the same in 6 rounds','ok','ok',10.0,15.0,0.5,1,6,0.5,0.5);
INSERT INTO case_rows VALUES(4,0,'local','ops','{}','sort','time','s','lower','','regressed','past the threshold of 5%, exactly the same in 6 rounds','ok','ok',15.0,27.0,0.8000000000000000444,1,6,0.8000000000000000444,0.8000000000000000444);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('lookups',27);
INSERT INTO sqlite_sequence VALUES('inbox',100);
INSERT INTO sqlite_sequence VALUES('outbox',14);
CREATE INDEX nightlies_by_position ON nightlies (position);
CREATE INDEX cases_by_state ON cases (state);
CREATE INDEX tasks_by_state ON tasks (state);
CREATE INDEX tasks_by_owner ON tasks (owner_kind, owner_id);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_task ON jobs (task);
CREATE INDEX lookups_by_owner ON lookups (owner_kind, owner_id);
CREATE INDEX lookups_waiting ON lookups (not_before) WHERE NOT settled;
CREATE INDEX orders_by_state ON orders (state);
CREATE INDEX points_by_nightly ON points (nightly, series, value, status);
CREATE INDEX nightlies_by_version ON nightlies (version);
CREATE INDEX case_series_by_series ON case_series (series);
COMMIT;
PRAGMA user_version = 2;
