BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE api_keys (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	role TEXT NOT NULL, 
	made DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "api_keys" VALUES('ci','7a273d983e45ccbbbe965e989928fd0fefd07bcee99248d727af49b1dde1a661','borrower',1.70000000009192061426e+09);
CREATE TABLE claims (
	digest TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	successor TEXT, 
	PRIMARY KEY (digest)
);
INSERT INTO "claims" VALUES('621302c10162dfb912b23636f5522193cdd50f1b194051b0f5b8ad9ca5e5779e','d05d6d519a2644d8b87bed204206f5d3','f73e4e430bb348718e8634f26927fc8b');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	machine BIGINT NOT NULL, 
	PRIMARY KEY (name, value)
);
CREATE TABLE endings (
	uid TEXT NOT NULL, 
	marker TEXT NOT NULL, 
	digest TEXT, 
	address TEXT NOT NULL, 
	fate TEXT NOT NULL, 
	born DOUBLE NOT NULL, 
	ended DOUBLE NOT NULL, 
	PRIMARY KEY (uid)
);
INSERT INTO "endings" VALUES('2d9fd7b3c402430b9a815f2dbf3f2cb0','2d9fd7b3c402430b9a815f2dbf3f2cb0',NULL,'ghost/late','in doubt',1.70000000015203213692e+09,1.70000000020399498934e+09);
INSERT INTO "endings" VALUES('f9a29e5f29a045dab99274969901daa4','f9a29e5f29a045dab99274969901daa4','786234386425bf6776b64ec1a12d8a91','app/web','deleted',1.70000000236634230617e+09,1.70000001950641870494e+09);
INSERT INTO "endings" VALUES('3b7958fb477d43b5ba71368df95c0817','3b7958fb477d43b5ba71368df95c0817','7bc54f94f961c61233a665224568e82e','app/web.0','deleted',1.70000000231725263591e+09,1.70000002046450686453e+09);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	stack TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	run BIGINT NOT NULL, 
	resource TEXT, 
	level TEXT NOT NULL, 
	text TEXT NOT NULL, 
	actor TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "events" VALUES(1,'ghost',1.70000000011491513257e+09,1,NULL,'info','apply started: run 1, revision 1',NULL);
INSERT INTO "events" VALUES(2,'ghost',1.70000000015203213692e+09,1,'late','info','creating',NULL);
INSERT INTO "events" VALUES(3,'ghost',1.70000000017218756676e+09,1,'late','error','create failed: no answer',NULL);
INSERT INTO "events" VALUES(4,'ghost',1.70000000017218756676e+09,1,'late','warning','its create went unanswered; looking for the object before going on',NULL);
INSERT INTO "events" VALUES(5,'ghost',1.70000000017218756676e+09,1,NULL,'error','apply failed: create failed on late: no answer',NULL);
INSERT INTO "events" VALUES(6,'ghost',1.70000000018573069575e+09,2,NULL,'info','destroy started: run 2, revision 2',NULL);
INSERT INTO "events" VALUES(7,'ghost',1.70000000019530677795e+09,2,'late','info','deleting',NULL);
INSERT INTO "events" VALUES(8,'ghost',1.70000000020399498934e+09,2,'late','info','deleted',NULL);
INSERT INTO "events" VALUES(9,'ghost',1.70000000020399498934e+09,2,NULL,'info','destroy succeeded',NULL);
INSERT INTO "events" VALUES(10,'farm',1.70000000023541045189e+09,1,NULL,'info','apply started: run 1, revision 1',NULL);
INSERT INTO "events" VALUES(11,'farm',1.70000000024266266821e+09,1,'builders','info','creating',NULL);
INSERT INTO "events" VALUES(12,'farm',1.70000000025108098981e+09,1,'builders','info','configuring 060fb5c3-5559-430c-a56b-a9a21629d19b',NULL);
INSERT INTO "events" VALUES(13,'farm',1.70000000025603866578e+09,1,'builders','info','ready 060fb5c3-5559-430c-a56b-a9a21629d19b',NULL);
INSERT INTO "events" VALUES(14,'farm',1.70000000025603866578e+09,1,NULL,'info','apply succeeded',NULL);
INSERT INTO "events" VALUES(15,'farm/pools',1.70000000027096271519e+09,1,'builders.0','info','creating',NULL);
INSERT INTO "events" VALUES(16,'farm/pools',1.70000000027096271519e+09,1,'builders.1','info','creating',NULL);
INSERT INTO "events" VALUES(17,'farm/pools',1.70000000027096271519e+09,1,'builders.2','info','creating',NULL);
INSERT INTO "events" VALUES(18,'farm/pools',1.70000000029275894169e+09,1,'builders.0','info','configuring box-2',NULL);
INSERT INTO "events" VALUES(19,'farm/pools',1.70000000029821467404e+09,1,'builders.2','info','configuring box-3',NULL);
INSERT INTO "events" VALUES(20,'farm/pools',1.70000000029821467404e+09,1,'builders.1','info','configuring box-4',NULL);
INSERT INTO "events" VALUES(21,'farm/pools',1.70000000030155396456e+09,1,'builders.0','info','step colour',NULL);
INSERT INTO "events" VALUES(22,'farm/pools',1.70000000031089568142e+09,1,'builders.0','info','builders_00000001_20231114_221320 is lent to ticket 1',NULL);
INSERT INTO "events" VALUES(23,'farm/pools',1.70000000031089568142e+09,1,'builders.2','info','step colour',NULL);
INSERT INTO "events" VALUES(24,'farm/pools',1.70000000031089568142e+09,1,'builders.1','info','step colour',NULL);
INSERT INTO "events" VALUES(25,'farm/pools',1.70000000031089568142e+09,1,'builders.0','info','ready box-2',NULL);
INSERT INTO "events" VALUES(26,'farm/pools',1.70000000131321740148e+09,1,'builders.1','info','builders_00000002_20231114_221320 is lent to ticket 2',NULL);
INSERT INTO "events" VALUES(27,'farm/pools',1.70000000131321740148e+09,1,'builders.1','info','ready box-4',NULL);
INSERT INTO "events" VALUES(28,'ha',1.70000000135118532178e+09,1,NULL,'info','apply started: run 1, revision 1',NULL);
INSERT INTO "events" VALUES(29,'ha',1.7000000013631074428e+09,1,'db','info','creating',NULL);
INSERT INTO "events" VALUES(30,'ha',1.70000000137560772902e+09,1,'db','info','configuring a6427974-d6c0-4944-8839-79517ffaa5a7',NULL);
INSERT INTO "events" VALUES(31,'ha',1.70000000138742732996e+09,1,'db','info','step provision',NULL);
INSERT INTO "events" VALUES(32,'ha/services',1700000001.39268,0,'db','info','provision started',NULL);
INSERT INTO "events" VALUES(33,'ha/services',1.70000000150250387192e+09,1,'db','info','provision disk on n1',NULL);
INSERT INTO "events" VALUES(34,'ha/services',1.70000000170336818699e+09,1,'db','info','start web on n1',NULL);
INSERT INTO "events" VALUES(35,'ha/services',1.70000000182239532475e+09,1,'db','info','up on n1',NULL);
INSERT INTO "events" VALUES(36,'ha/services',1.70000000182239532475e+09,1,'db','info','provision disk on n2',NULL);
INSERT INTO "events" VALUES(37,'ha/services',1.7000000019129376411e+09,1,'db','info','provision succeeded',NULL);
INSERT INTO "events" VALUES(38,'ha',1.70000000208983516694e+09,1,'db','info','ready a6427974-d6c0-4944-8839-79517ffaa5a7',NULL);
INSERT INTO "events" VALUES(39,'ha',1.70000000208983516694e+09,1,NULL,'info','apply succeeded',NULL);
INSERT INTO "events" VALUES(40,'ha/services',1.70000000210714221002e+09,0,'db','info','switch to n2 started',NULL);
INSERT INTO "events" VALUES(41,'ha/services',1.70000000215161418916e+09,1,'db','info','stop web on n1',NULL);
INSERT INTO "events" VALUES(42,'ha/services',1700000002.22644,1,'db','info','start web on n2',NULL);
INSERT INTO "events" VALUES(43,'app',1700000002.30036,1,NULL,'info','apply started: run 1, revision 1',NULL);
INSERT INTO "events" VALUES(44,'app',1.70000000231725263591e+09,1,'leaving','info','creating',NULL);
INSERT INTO "events" VALUES(45,'app',1.70000000231725263591e+09,1,'painted','info','creating',NULL);
INSERT INTO "events" VALUES(46,'app',1.70000000231725263591e+09,1,'script','info','creating',NULL);
INSERT INTO "events" VALUES(47,'app',1.70000000231725263591e+09,1,'server','info','creating',NULL);
INSERT INTO "events" VALUES(48,'app',1.70000000231725263591e+09,1,'steady','info','creating',NULL);
INSERT INTO "events" VALUES(49,'app',1.70000000231725263591e+09,1,'web.0','info','creating',NULL);
INSERT INTO "events" VALUES(50,'app',1.70000000231725263591e+09,1,'web.1','info','creating',NULL);
INSERT INTO "events" VALUES(51,'app',1.70000000231725263591e+09,1,'web.2','info','creating',NULL);
INSERT INTO "events" VALUES(52,'app',1.70000000232500410074e+09,1,'leaving','info','configuring box-5',NULL);
INSERT INTO "events" VALUES(53,'app',1.70000000233720541002e+09,1,'server','info','configuring box-6',NULL);
INSERT INTO "events" VALUES(54,'app',1.70000000233720541002e+09,1,'web.0','info','configuring box-7',NULL);
INSERT INTO "events" VALUES(55,'app',1.70000000233720541002e+09,1,'web.1','info','configuring box-8',NULL);
INSERT INTO "events" VALUES(56,'app',1.70000000233720541002e+09,1,'web.2','info','configuring box-9',NULL);
INSERT INTO "events" VALUES(57,'app',1.70000000233720541002e+09,1,'painted','info','configuring box-10',NULL);
INSERT INTO "events" VALUES(58,'app',1.70000000234336948396e+09,1,'steady','info','configuring box-11',NULL);
INSERT INTO "events" VALUES(59,'app',1.70000000234336948396e+09,1,'leaving','info','step colour',NULL);
INSERT INTO "events" VALUES(60,'app',1.70000000235567831985e+09,1,'server','info','step colour',NULL);
INSERT INTO "events" VALUES(61,'app',1.70000000235567831985e+09,1,'web.0','info','step colour',NULL);
INSERT INTO "events" VALUES(62,'app',1.70000000235567831985e+09,1,'web.1','info','step colour',NULL);
INSERT INTO "events" VALUES(63,'app',1.70000000235567831985e+09,1,'web.2','info','step colour',NULL);
INSERT INTO "events" VALUES(64,'app',1.70000000235567831985e+09,1,'painted','info','step colour',NULL);
INSERT INTO "events" VALUES(65,'app',1.70000000235567831985e+09,1,'steady','info','step colour',NULL);
INSERT INTO "events" VALUES(66,'app',1.70000000235567831985e+09,1,'leaving','info','ready box-5',NULL);
INSERT INTO "events" VALUES(67,'app',1.70000000236052346228e+09,1,'script','info','configuring',NULL);
INSERT INTO "events" VALUES(68,'app',1.70000000236634230617e+09,1,'server','info','step plug',NULL);
INSERT INTO "events" VALUES(69,'app',1.70000000236634230617e+09,1,'web.0','info','ready box-7',NULL);
INSERT INTO "events" VALUES(70,'app',1.70000000236634230617e+09,1,'web.1','info','ready box-8',NULL);
INSERT INTO "events" VALUES(71,'app',1.70000000236634230617e+09,1,'web.2','info','ready box-9',NULL);
INSERT INTO "events" VALUES(72,'app',1.70000000236634230617e+09,1,'painted','info','ready box-10',NULL);
INSERT INTO "events" VALUES(73,'app',1.70000000236634230617e+09,1,'steady','info','ready box-11',NULL);
INSERT INTO "events" VALUES(74,'app',1.70000000237431144714e+09,1,'script','info','ready',NULL);
INSERT INTO "events" VALUES(75,'app',1.70000000238028383262e+09,1,'server','info','ready box-6',NULL);
INSERT INTO "events" VALUES(76,'app',1.70000000238028383262e+09,1,'web','info','ready: 3 of 3 members serve',NULL);
INSERT INTO "events" VALUES(77,'app',1.70000000238028383262e+09,1,NULL,'info','apply succeeded',NULL);
INSERT INTO "events" VALUES(78,'app',1.70000000242680501935e+09,2,NULL,'info','apply started: run 2, revision 2',NULL);
INSERT INTO "events" VALUES(79,'app',1700000017.42811,2,'booting','info','creating',NULL);
INSERT INTO "events" VALUES(80,'app',1700000017.42811,2,'leaving','info','deleting box-5',NULL);
INSERT INTO "events" VALUES(81,'app',1700000017.42811,2,'painted','info','updating box-10',NULL);
INSERT INTO "events" VALUES(82,'app',1700000017.42811,2,'refused','info','creating',NULL);
INSERT INTO "events" VALUES(83,'app',1700000017.42811,2,'running','info','creating',NULL);
INSERT INTO "events" VALUES(84,'app',1700000017.42811,2,'server','info','updating box-6',NULL);
INSERT INTO "events" VALUES(85,'app',1700000017.42811,2,'unanswered','info','creating',NULL);
INSERT INTO "events" VALUES(86,'app',1700000017.42811,2,'web.0','info','creating',NULL);
INSERT INTO "events" VALUES(87,'app',1.70000001746443724637e+09,2,'painted','info','step colour',NULL);
INSERT INTO "events" VALUES(88,'app',1.70000001746443724637e+09,2,'server','info','step plug',NULL);
INSERT INTO "events" VALUES(89,'app',1700000017.47894,2,'refused','error','create failed: not today',NULL);
INSERT INTO "events" VALUES(90,'app',1700000017.47894,2,'web.0','info','configuring box-13',NULL);
INSERT INTO "events" VALUES(91,'app',1700000017.47894,2,'booting','info','configuring box-14',NULL);
INSERT INTO "events" VALUES(92,'app',1.70000001845897793766e+09,2,'web.0','info','step colour',NULL);
INSERT INTO "events" VALUES(93,'app',1.70000001845897793766e+09,2,'booting','info','step colour',NULL);
INSERT INTO "events" VALUES(94,'app',1.70000001946387243267e+09,2,'web.0','info','ready box-13',NULL);
INSERT INTO "events" VALUES(95,'app',1.70000001948449754713e+09,2,'web','info','ready: 3 of 3 members serve',NULL);
INSERT INTO "events" VALUES(96,'app',1.70000001950641870494e+09,2,'web.0','info','deleting box-7',NULL);
INSERT INTO "events" VALUES(97,'app',1.70000002046450686453e+09,2,'web.0','info','deleted box-7',NULL);
INSERT INTO "events" VALUES(98,'app',1.70000002046450686453e+09,2,'web.1','info','creating',NULL);
INSERT INTO "events" VALUES(99,'app',1.7000000204786510468e+09,2,'web.1','info','configuring box-15',NULL);
INSERT INTO "events" VALUES(100,'app',1.7000000214709677696e+09,2,'web.1','info','step colour',NULL);
CREATE TABLE incarnations (
	uid TEXT NOT NULL, 
	stack TEXT NOT NULL, 
	name TEXT NOT NULL, 
	phase TEXT NOT NULL, 
	notable BOOLEAN NOT NULL, 
	since DOUBLE NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (uid)
);
INSERT INTO "incarnations" VALUES('2d9fd7b3c402430b9a815f2dbf3f2cb0','ghost','late','gone',1,1.70000000020399498934e+09,7,'{"uid":"2d9fd7b3c402430b9a815f2dbf3f2cb0","name":"late","type":"Frozen::Box","marker":"2d9fd7b3c402430b9a815f2dbf3f2cb0","born":1700000000.1520321,"phase":"gone","spec":{},"scope":{"region":"one"},"timeout":600.0,"care":{},"edition":1,"retired":true,"sent_at":1700000000.1520321,"sent_round":1,"unanswered":1700000000.1721876,"dying":true,"epoch":2,"attempt":1700000000195,"round":2,"verified":2,"budget":{},"since":1700000000.203995}');
INSERT INTO "incarnations" VALUES('060fb5c35559430ca56ba9a21629d19b','farm','builders','ready',1,1.70000000025603866578e+09,5,'{"uid":"060fb5c35559430ca56ba9a21629d19b","name":"builders","type":"Trueup::Pool","marker":"060fb5c35559430ca56ba9a21629d19b","born":1700000000.2426627,"phase":"ready","spec":{"member":{"type":"Frozen::Box","scope":{"region":"one"}},"tags":["x"],"max":3,"max_starting":3,"max_prealloc":0,"place":{"machine":"82613688e259","user":"1000","folder":"/"}},"scope":{},"timeout":600.0,"care":{},"id":"060fb5c3-5559-430c-a56b-a9a21629d19b","sent_at":1700000000.251081,"sent_round":1,"seen":true,"was_ready":true,"epoch":2,"attempt":1700000000251,"round":1,"verified":1,"budget":{},"since":1700000000.2560387}');
INSERT INTO "incarnations" VALUES('3491c22b378144c39df7a969c1d05cc5','farm/pools','builders.0','ready',0,1.70000000031089568142e+09,8,'{"uid":"3491c22b378144c39df7a969c1d05cc5","name":"builders.0","type":"Frozen::Box","marker":"3491c22b378144c39df7a969c1d05cc5","born":1700000000.2709627,"phase":"ready","spec":{},"scope":{"region":"one"},"timeout":600.0,"care":{"variables":{"TRUEUP_POOL":"builders","TRUEUP_MACHINE_ID":"1","TRUEUP_MACHINE_NAME":"builders_00000001_20231114_221320"}},"member":{"group":"builders","index":0},"id":"box-2","done":{"colour":""},"sent_at":1700000000.292759,"sent_round":1,"seen":true,"was_ready":true,"epoch":4,"attempt":1700000000306,"round":1,"verified":1,"budget":{},"since":1700000000.3108957}');
INSERT INTO "incarnations" VALUES('9672a0ce6c4f4a02bfa8a7df05956079','farm/pools','builders.1','ready',0,1.70000000131321740148e+09,10,'{"uid":"9672a0ce6c4f4a02bfa8a7df05956079","name":"builders.1","type":"Frozen::Box","marker":"9672a0ce6c4f4a02bfa8a7df05956079","born":1700000000.2709627,"phase":"ready","spec":{},"scope":{"region":"one"},"timeout":600.0,"care":{"variables":{"TRUEUP_POOL":"builders","TRUEUP_MACHINE_ID":"2","TRUEUP_MACHINE_NAME":"builders_00000002_20231114_221320"}},"member":{"group":"builders","index":1},"id":"box-4","done":{"colour":""},"sent_at":1700000000.2982147,"sent_round":1,"seen":true,"was_ready":true,"epoch":4,"attempt":1700000000320,"round":1,"verified":1,"budget":{},"since":1700000001.3132174}');
INSERT INTO "incarnations" VALUES('3687c493b8434f62b00b1718e68b0968','farm/pools','builders.2','configuring',1,1.70000000031089568142e+09,8,'{"uid":"3687c493b8434f62b00b1718e68b0968","name":"builders.2","type":"Frozen::Box","marker":"3687c493b8434f62b00b1718e68b0968","born":1700000000.2709627,"phase":"configuring","spec":{},"scope":{"region":"one"},"timeout":600.0,"care":{"variables":{"TRUEUP_POOL":"builders","TRUEUP_MACHINE_ID":"3","TRUEUP_MACHINE_NAME":"builders_00000003_20231114_221320"}},"member":{"group":"builders","index":2},"id":"box-3","sent_at":1700000000.2982147,"sent_round":1,"seen":true,"intent":{"verb":"step","step":"colour","key":"","attempt":1700000000310,"at":1700000000.3108957,"round":1,"edition":0},"owner":"a50cb1fd92f34213bc2985cdd6f1da83","epoch":3,"attempt":1700000000310,"round":1,"budget":{"deadline":1700000600.2982147},"since":1700000000.3108957}');
INSERT INTO "incarnations" VALUES('a6427974d6c04944883979517ffaa5a7','ha','db','ready',1,1.70000000208983516694e+09,7,'{"uid":"a6427974d6c04944883979517ffaa5a7","name":"db","type":"Trueup::Service","marker":"a6427974d6c04944883979517ffaa5a7","born":1700000001.3631074,"phase":"ready","spec":{"nodes":[{"name":"n1"},{"name":"n2"}],"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}]},"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"timeout":600.0,"care":{},"id":"a6427974-d6c0-4944-8839-79517ffaa5a7","done":{"provision":""},"sent_at":1700000001.3756077,"sent_round":1,"seen":true,"was_ready":true,"epoch":4,"attempt":1700000002084,"station":"frozen","round":1,"verified":1,"budget":{},"since":1700000002.0898352}');
INSERT INTO "incarnations" VALUES('b6255cbf8692417eb7345578e16b71b9','ha/services','a6427974d6c04944883979517ffaa5a7.n1','ready',0,1700000002.22644,22,'{"uid":"b6255cbf8692417eb7345578e16b71b9","name":"a6427974d6c04944883979517ffaa5a7.n1","type":"Trueup::Service::Instance","marker":"b6255cbf8692417eb7345578e16b71b9","born":1700000001.4051583,"phase":"ready","spec":{"serial":6,"task":{"act":"stop","part":"web"},"node":{"name":"n1"},"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}],"env":{},"names":{"TRUEUP_UID":"a6427974d6c04944883979517ffaa5a7","TRUEUP_ID":"a6427974-d6c0-4944-8839-79517ffaa5a7","TRUEUP_RESOURCE":"db"},"script_timeout":600.0,"check_timeout":30.0,"lost_after":15.0},"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"timeout":180.0,"care":{"look_every":5.0},"edition":4,"id":"b6255cbf8692417eb7345578e16b71b9","attributes":{"trouble":null,"silent":false,"up":{"web":"no"},"provisioned":{"disk":"yes"},"up_doubts":{},"provisioned_doubts":{}},"done":{"provision":"3","start":"4","stop":"6"},"sent_at":1700000001.4355824,"sent_round":1,"seen":true,"was_ready":true,"epoch":12,"attempt":1700000002205,"station":"frozen","round":1,"verified":1,"budget":{},"since":1700000002.22644,"left_ready":1700000002.1516142}');
INSERT INTO "incarnations" VALUES('37aa35d66961462aac6d2d638c899040','ha/services','a6427974d6c04944883979517ffaa5a7.n2','updating',1,1.70000000224867057804e+09,23,'{"uid":"37aa35d66961462aac6d2d638c899040","name":"a6427974d6c04944883979517ffaa5a7.n2","type":"Trueup::Service::Instance","marker":"37aa35d66961462aac6d2d638c899040","born":1700000001.4051583,"phase":"updating","spec":{"serial":5,"task":{"act":"start","part":"web","leader":true},"node":{"name":"n2"},"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}],"env":{},"names":{"TRUEUP_UID":"a6427974d6c04944883979517ffaa5a7","TRUEUP_ID":"a6427974-d6c0-4944-8839-79517ffaa5a7","TRUEUP_RESOURCE":"db"},"script_timeout":600.0,"check_timeout":30.0,"lost_after":15.0},"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"earlier":[{"serial":4,"thorough":true,"node":{"name":"n2"},"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}],"env":{},"names":{"TRUEUP_UID":"a6427974d6c04944883979517ffaa5a7","TRUEUP_ID":"a6427974-d6c0-4944-8839-79517ffaa5a7","TRUEUP_RESOURCE":"db"},"script_timeout":600.0,"check_timeout":30.0,"lost_after":15.0}],"timeout":180.0,"care":{"look_every":5.0},"edition":3,"id":"37aa35d66961462aac6d2d638c899040","attributes":{"trouble":null,"silent":false,"up":{"web":"no"},"provisioned":{"disk":"yes"},"up_doubts":{},"provisioned_doubts":{}},"done":{"provision":"3"},"sent_at":1700000001.4355824,"sent_round":1,"seen":true,"was_ready":true,"intent":{"verb":"step","step":"start","key":"5","attempt":1700000002248,"at":1700000002.2486706,"round":1,"edition":3},"owner":"456c6e4483c14bd8a3ffddebad551f85","epoch":8,"attempt":1700000002248,"station":"frozen","round":1,"budget":{"deadline":1700000182.22644},"since":1700000002.2486706,"left_ready":1700000002.22644}');
INSERT INTO "incarnations" VALUES('cb806aeaaa2149fdb8140acd3ea972ea','app','leaving','deleting',1,1700000017.42811,14,'sealed:gAAAAABrLrLryzDZbz8KBOPwMm0cwA3Qo7cWw0gcl-VBFzWxRzySoT4JeYqCurM6y1sphU8i180T8c5PppUeHymr-p7OvKcT9d1EVXhhnewluBDKbD0odISN8rRzNQ9QmNJs4719lQXYZLOeKe-ucf_bC1vmXaSxo2BxK_8eZBsM_EMUQS3RmcVOwcmW-kowEDNdfQz9o_MIaNI4SK4Cj5Gk0NBC5pmWCN3bJaea1i_TE9EmM-BEzLZhKC0JtP3IaLlAZeZY5zvHnblN0q5zLciXR7SEggn8wd4QjK0kuEWETQxcTqNEo9lof7RGc3dF2e9F6NCxBY-3bMjvfLPWV4RpjEIMeKJ8Y1TMyjoKBpdnHGctXnslQeZCJV2zprTMxB1aZ-OIxVKQhmjrDVqx9RTVfkoyOnly2WknFOqBc3qjVj5R0fOR-muKWTl11rg8QD1UZi_VXzFem5-1GNfK6XROMV_Vcr0ylj5sr6ftotQXCdL4N9eiLawPpU25jFSl7UGcY09vOa4oLBS5w7A4_WToSYS5IMUrgMEe1reHKKiLEeRyG0SsxkzPIQgNvDxOGrYblKm0453x2ySCK5jJYiOVOUs9Vh3IGvp8nszY9H06DNFGSIoHLRPEi304HkCfgSFTZMoauTB-H_y3-wALnbZC4LPeOujT-n5JjRl_Dei8uSwxKsX5mCR6uTN9ylAmAPV8GaFqmPJn4dp01aowQjYHuFlkQq44NKkg-ZTXBViI_Ly-oUwrH2UcRZqTVqQglpRWusa_dTniNtzq6uneMWchdm3edtvkyEcCPZB85EC2yj6Dwyz4fJ2Yj2T_1gjkV9piqWYfu_XQteFrKJ6-c-_sf63-zaLjH7vS8TaLwQrQGEeb3dtLU54HZ7neyKiYD1RWDjZ9uLkg34kiFk37xabg9Q6-UyL1YTHmw0oUi5dARd3CEsEV8Rzm-r25yTd6zLnS0Ina3aONyPhNEZ8rjBI4rH2WuY9e8l0rXy1Bf3TC-Yc1qP4jzQyYbSYmonDrwHBOkS4HPO7korPh6Dle2di_60_M8cfTJg==');
INSERT INTO "incarnations" VALUES('d0c02c3d2f9a42e6be4aca3a2eceefcd','app','painted','updating',1,1.70000001746443724637e+09,15,'sealed:gAAAAABrLrLriaOMDq7UvDen_DLOrVaOG8vnOrKxmNxtL8qrWMq0VvClhaOLrnR3nwjWW25DKpKYjdtAWHCmABOBMvk1dzgR2CVirhNflXhknQPPxWI6rTFfMIBnjxAuFxt5TzDdDnONqQPgZEZVtvFta33MdyyXlLv7HVEx2uoWtiOE-gsfjT_Xq-8_mUuiRLCbJ8ZW43bXyaZow5cXw0PxSMQaS1RrRun5DMWn_89SIPvvzQEtVGm1RKWZ161Pd_yALZYvR3SQRilmZdiNftoANyWpT6qAKm52v66ZiQKavmA5Im8rHKH8rwd8bwdtkHT6QnAwgy4Qi0FXQrp0Vv-rKN171YFqeBuxfh-dsNQqhH-YkUxvnIyKdWmN7xmqHin-JfucCfPjq5DdutsVeALOe2wGnaAm5_1lDEMp8kRFX5vuvypslvcCdlokyT5E0ltqT9furqgAahM72P1LNme-t_YO_QPYU8lpD5N6u4QLNXiIJpmtSVTpGVp-3oFHVSWXfGnxJ16SAaPPwnCTRJBeR6eAW3Q3PkGgez1Dy6jRuv-DK9mN8EQTvu_G7e75rUlHT31RhYHuLeZ48X4AJpDxKFpAIvlvwmUdt6WBbP0ExTfsh8rDgrYnCX11wuNaf_pi_7EacUhvjpcDZWcQoPqCxmkAZDxKbeiixIeaWnbs8C0CH3y6SdxRvcfZQbTpTGJV9VodTp3VLjRjJ2Qul21a9KHnjDX53QzLyoEOoUHeCqKonTIZNgqZzevNxvznwbm8FVnAJpf9qZevfimSpYTPwoLKMKOT6MorprBeo4JMfEsJQ-LK9vgGH4QhaKiiGi40wDHPpbkBvZWwPAFguvNG9OAsXVQ1OIYPyxam6-SjiSryZ2LIYLdaHvHGJrKMWAvAN9-t4oWqGplTAeXxshm8lAoZB73YtQe21jQoXixelist4XckwQdI18O3tGR5brlM1n0vELHaBm2EhrPzq5MndmYesW40_VpH2r7MuObjnWBBnLImy40=');
INSERT INTO "incarnations" VALUES('9ca9d596d54c44d58b1b84113fadb2cb','app','script','ready',0,1.70000000237431144714e+09,13,'sealed:gAAAAABrLrLc7AUO_avA4InQ0vSM8cBF_c4iJOYtUxofoo46q2W-rgTBqfzF-OnZxDpUOSp5zxyVUmVORziPj7FYGC2EKHz2Uh8dMEvcsGHG9OAseGT7dDeRprgK1XbTBSu0z5sazXA4tKOqpo5fKXH6ac-hjI1vkF3H5b9SOz3Nf1IZ0PmCpFGWyOkZgchGOLDjNvPWnOq-L1ysy19TrPGGqQzm3No6AVQJhq1lOW-HLorIj9p5ywV2JZBqP54q6Wi0wZcaLsxxf8n2uL4sSLtce4B93iSCGlgNju5HEG7F3gCC59BoPqM6TMOIns0YpAeKpt3Nzti2GFhQXunkqX4tNFZT21II7rAc2MtEsHOB1HooHzpNUzwt_fzKH5ii4DubhvgxVvEeByJRBWLF_vGrmDrVQ3ESZQ6SjAolTKYTgwsLr-uS2Zn9iVrqr9twJIPXaN8DMbFE7cQMETaFxLj14EBXOBU8ZbsapGo-6DTLT69py1m_52w-OIK6Xnet4hhz1mpDhDFQG1_C-DJDmi3HP3ljVq8xiD59TkWouxcCmrvZN_rmUF75hIRSlHA6t1dGTI3O40jDSNz6-yMHKI7DcmqbiN_CxaXPLPI6QxWtkhiJEJNcY-qVRRH7WuoQqXDhX4WUw3un4cL6zJdBbwqYyT2o81btOeh1MHzUHe5gXK3vPwyRyb_OWboN1oTlAdy_FymbvR7OuiW9SqTtfOHkGRvIKYRdFL62-beZeFEcz-nsHIuMtZZXsh--DyVGClAdHKfCInKVH3KtMS_LB4aWuwR_vZ4tpPOTReCUD1IteZNbcQeQM_1K-DEyLhZ51MlzWEdz7YfxVKy3OAg9mCB9AkDTviFCHGz8MYF-0-jfkN_aQ1burwDQjLZnvdsLltXTjGB2X1Q8SqKw3Z_lx5XXrDAU7Ah21_6ud_Bbpz86fOquQhJNiQEyyiFn7EBh3K4zocxuaswU-Vaj6-nwLZkkJftGpXXBBMqac0_ub6CH5287eJ5ca7Nu36J_Lp6ozpp55QfOkht43JyVEWPxm0Ttihx1sp9VScq7Wyr-m9wgbF-Z4NFFW3A=');
INSERT INTO "incarnations" VALUES('d05d6d519a2644d8b87bed204206f5d3','app','server','updating',1,1.70000001746443724637e+09,15,'sealed:gAAAAABrLrLrD-xA7TjnXCdbNrq4wJG9grVEBDCpSa8jsNyUdimrbQQ7RsFom7ye1mySOSE0NszwI1D3LqoSXEDxLCrcswwLRvWso8aYECE6JLstxuLKKzuG3FCyiZ1oe0DKroHhoBuykoWlCQh1NP99E3duREDsJ045-a0vlqphYIDKtkhVl1Y_x6CfqT1WhwP_xneVVGtt6Wqprug1sDXy2IzthT5Li8af5ZTUBZycOg-deKJv-bwSjqE7Zbou-avobM_0MuXiGBKygmITaVA2NwMXmCU8etRYbf-LeeyaT-zeC14OckYTgW21bK81ug0N4WaWB2h6w2o2DdkUxkYqdkSBaGZjJqbx1PqaNVwxw-mz-pLJLUwhFraIrMYClIWkp425oY5RoNcwuJc5GttiHojuc-XJe4_D2GV_nN_qMYZXidwoFo3xTGb8AP1Oczg-9jdLOh6doYie1Bc9_T3oQXQBDQUGfD-3ZKeI9p378lFbFeZeoB3WnjsRTIT-J8a1E4Y0dhkoBFcH3UCqzm7Qx7tA9IqF-73lU7-lctvMsM0fsFzV0cHkcvnlAD1v4fZ08yDUqB407M_8xDcSghPe_8x4Shzd6l_wqurhaXgNYCqCuDy9as0nrvv5Xeu5STPBZIqEATpx_cHHt4tGGTW6z34Up19BgBXrgTmexFdtLV9dgHNFJhxWmeAP7JBfjCZxVD8QlH8KQ4gDRJKbLiEez5jqwS2cE9RcRxdo0wPFnx-H2IFiC7XW2vBNW4xQ-IsdQIRXzyPxAF2Ydgze35KKVQ9vSPTCRMlq74MFL1Kq7gDqMIigecs8dqZCQl4HZAWzlxQzVs3JHZlnJ8BOHlUDRxOCNqmTolaQdHJ3LBJ8ykA08nHUQEXdnORHJyML9VYlYnLMJtgTGxJsT6DmxNevgq2NcZZHSjYflbr2oJ1YYK2oKuy6vVU9f4fQhckJ4Q7O9aflhAFkuHL9G422p6H1Rn3QBdGCfAsSL49DL-6BwPVcv9iYjQRrH4Jt_UZKvcusMiASo1oC1ngQMniz-rdDXb8tt1kO9PXAQ6ATIsk69nP38s_WFASnjHVOKd8qK6mRTA98wTcqV-TxYU4PG8IBw_sh0B08VzYetGT4iEwH2wi28XATzdNL15Izp7djhvnfmeNBsgsdwS_cWmAjafwn3To0Fg19Tm0gpR1Cgm6hr3fmxpqEilVPDDCCA2ytkrhj62dg8jq3');
INSERT INTO "incarnations" VALUES('599e7d0a0ca24035a23c4b733216c1c7','app','steady','ready',0,1.70000000236634230617e+09,13,'sealed:gAAAAABrLrLcbZisZV_GbohlofiidTHEwjZhcc_JrSwohyfq1vnVWhzKhgnY0r-S2lFgYdnSAyKUY19igDVKkYtFvfzD6TxLORpZLhfyt0Noo-k4N_ovk2Kuuf3CYKXcI1DJW0fOPgF-8qleVxDZxE8_wdzxItUd8xqFZWXCotN_n2TABC5VdgjuGqpbV5Le7UwermYSdmtg9IvDJQn9wstufkpGL0kJNZfVPW4f-JLCq539KDQ6M2v5zuvzQ15B3DvPn7MCN62CHIxiC8b9HzP-dDNmPgpTNSVy_1TC45GJA86Eg7cuoIlOM1YhJ-I16OhxPLhVjIza-07mggRV84RSdBUc0QkKZvt3kzosfZ3wCZcpTk6DLVYmX5LbsIGHiLbg47nMt2ZaLn_4V_pjDFy009pQh6-nrTx3lFhOLR8IB-_-L-HaHh0WGcgi12oRFke0tJrdj_UsdE--rKDiFhkJxCcvGd2GfVQ5j7A-6iVZRDGaKI4szVxHCOkc_eRr5kdVofRguXH9OGmWpXwYPVEdMToBvA5dedi8XTczDrCr4zms0lZkNyVdxA0yrhMMJh_IIlXzcCgrBC5qTycP2Ulv6qd-94vTYdFn2keEjSnQ7hjwG28ABGn-MloeIpyE6oDh9YFGvSun_9V3y7VQq6An_pJBG4cljOmDcyx81-WbzDrirpfqI_MpexM1tIVQ7ZR6wqzeD6_ffMbKPABQQeZHMQxnGaTRVlpOxoGNaJfZxpfedVIKcZAx2EvPnGXYZNiTL5MiYa62');
INSERT INTO "incarnations" VALUES('3b7958fb477d43b5ba71368df95c0817','app','web.0','gone',0,1.70000002046450686453e+09,25,'sealed:gAAAAABrLrLuKJN-q918OVMO6ycAHvkZ-vHx6k1D4pp4uh8d1aL0IX2Eu6xpZlHexjpbxmSshKedXU_yhURubxz3vTiOY7Ajg0byvLFr7Zipr7xPCdOdxBtOHbgxrWrBKos-7XQPKvzHjvsnNEB3trzPLj8pkTv2tUmtUFhOqAEc0mqjha5OZPM4_I10Kz5P0aU9sGbY3_ZbVW6x-Gl-why8OLI-Yv8EvOexsH2bxW2uuWgk06LNmHmYcgte-AQJ3JpxEy2LNMFN3jtlf4tHcbTDdOQ_3QRTBEbrZOgHxpCK46HXWz9TFyb-zBAcYe4FeN2UPKX6HUGuVIL8bVifxjImLnECtGKQYlCY3rtnJedCzYNsKYw54KZQWZMAxM45Jsddx16N22oNAtOxwF3x_wSuFBNIT6U8AZ1IjUTJ-fGVSO89MYJFnW0OGeBSWAzIHH__d1pqMHBSu9aIiUGIt5UfzMLlGoFlHioRZtER6MpF3r3sIbqJwB-28I6z2qhi-vmM3nY2OQ7bEUxrC6bQVvuv1hqj0H-2L3tFFV1_R_kUGF6Vmybo5cuPSBJOklV2XONs7wfxIniIYOvd56KTFz7DJmimidAZGWPIW9jK3Ldo5pp5zTl8gs0V2sRzD9guYJgKVzFAgYwH6Z6N9O_Kd0WaDcuggthCcjh0DrhmLoETJmwAbAzs7cfsWy2FZUDDw9JscYta-0I-aKmSAUfIgni7q8CZq0wruuKe0rhnLHPWMikr1kRU7LKMCtvnNq6omU4niEukTAHGu4eniOleiC1tyZ5WCnHIYGqkTPacKTnkiqZToEp7hSXMRXLIZD3pWFO51zdmzOFdOgeKWkpYcT-9nFd9uJlfZCNddB8cvZtS0zIvsxSJV-JTLUTMEEqB9W07cE6URyT4NYByjBfe2BdNfCymXtqcpQ==');
INSERT INTO "incarnations" VALUES('5a8d12da37b24bd6ab4fe302eb27583d','app','web.1','ready',1,1.70000002046450686453e+09,25,'sealed:gAAAAABrLrLuUthdoZ5eRtNSekzmExDGchNE0jybUvfs_sdX_iPXFzdipGmFIzf-54hGC2awztANhfOUe88tVGi5iECJLCzatPyskq1tP4C1LIloUicAGjr9FSUZYAXQIG9YA4YvWSM_erKeGI3tYIlM72tNe8u_AMJ4XSgHMq1SwnyqVAiiFcZElOwZY6gOBhivchgjMq4xyn9Nzu_zBSCzamFuLQxae3002LNzUEj0B7bm-3PSzi3ecNnxp8BBgo9ulWR1xKAcz1QJSwxR_mJFob_MM_8l-t36UpJCYofp6ExDhcrJpvZp4cGovdOI7wcQoz-TYUC-f2O65X_BDZMvx0mSffT9_WQbHKjM8v1OMcPAVtjldNiQ5OFTvsCLUdf9Mfi_IP6GjRO_SZk0JaUQAp_wurPrVSN5O5C0GJs48AMI_YgY9CnQuZ6OlQM3avzqNXvTuEXzgPcdxWA_Fa1V5X85RYo3u_LlLJn4sR7Ez8dqYGk5Y2i1YSyZIlII9ub3WmPuy7hsbdV9Pg1Sxqv9a_9hgBKOZxYN5b7KspkbKpelYYre9xxwB0cyr4SjqRIbcrhRWGpwV_HgamZji_Fs65-cwh9447mQYBHtcDpbF0TjNPB4MBYwD3Z_Cp5rFeafBFzqu4w2cgslnRHgorkjqTqpJlegNgvWJYZH_IQtBWvRqL2l0Jich2l7MaoAlsd1ms7cAIGgrqcPiR1ly_VXwnR7jW97Ck9EmjsTR5qCxjaOfNh0Hu-OWkus38Lnnv3fbkQsy2NVtyZPHGvJfM-7H_NlCNj3-lSdPUtWBk0aH_R7XCynLj6WkUvPowUoEZR52Le7CX5Sm3fuSMot5t8UGrCJymFtruPp5t-qyj-D2nE5_5tQ7hM=');
INSERT INTO "incarnations" VALUES('1679964b476f412787ed125bf0207e83','app','web.2','ready',1,1700000017.42811,14,'sealed:gAAAAABrLrLrUoVdqNo5yRxy00qcXE8tB0yiI--LKQySsbCI7YEWvZpPagVR0nDpMg866tLO1MiQl4TktqC9jbr4-2XRkHCWZF5kVyqZcFSvQQOBZMoYkSbJ3shPOWkZMpSPe3pNMoUgKUdUXNQI_N1az7Vs5QyC8XJeFRMDtv-bGrzaNron5OW4l5pbDBHC04rOLXoXxvdKkuyEV4mXaszmemebFB-e2VpvJzG8MFt028Yd5O006TS5AC3LviBrq6uAXBZvGSWKJyrKAUbbouw5KvJ610fiEm6XlcBKMfXzlhoX-VVXAKNbHJ9TXPsKsy0cAORgQUaMvMouXI98lArxWKkKw693sRxgojy9_vDMuG1vmXMjnq5D8ln6-jCafDnrkdJQ3xR13AXZOffXH67Lf-pxAblnownmI708rpIsiGHeOTkPio0a3Ws_y6fbOH_IEyygcM2KD0GqtC_8GrAuX2ieau6NqV09VRYIZkbE4P8gvmTVu3qGpN2L2yB6evqh29pqlqcxlYJcEF3RLHaY953CGEDQ7C8Fxh56eoMwl2CYNWjUwSg1EWRflzN7zP8gRQvWvuyB-gaIbJm_bayAlRYDeoT5WwGkTXTClh6F1QZrw1Jn921op6u6xB0oynBykFIs9In1W_I_gRDvxcMZQZNxV4yiWaZGMoAoNdedVRgUAUm2c_gVfVVFIDYGo3JmSI8dWL2hCvLtvh5lNuGiZWho86DqBT2OMlQggL8V8NAx1szMD7hu-xKFxnoazlE7GvU4ljrWfXbKT2NMoC62pMh8j4asXXx3NmioUSKc69C01tqsBdxRqr1NIRp4UbTaIKodpXXgjz3a5PVXf62u26iqgB-RtQ==');
INSERT INTO "incarnations" VALUES('f9a29e5f29a045dab99274969901daa4','app','web','gone',0,1.70000001950641870494e+09,23,'sealed:gAAAAABrLrLti-tZiCkklzGs7Jbi1B1Ov_bfiUCg_rS1CtU3XHz_s2SMWZn7bM12_FiXaQY-N6KjJVjKH3x3a_-ifEQo0MbObm-x7mbt5OPMXW5a3_S1lzFFadzQNxjGeTlc6AjeyVpLUCRcbEtExVUJ1LRPTmBT1zC4tGXsrAgSx15yyl-JuqbdX59h_qg5em9pOe_ih2LI93e1ociC4zYsCNSwIPVqC9ZFmwRKaywSU0w7TK71ZGKLe2NlhLRGjUH91_BLEIoxxfLmrZdnUm57PVOVJuqXTqpGh8CKRJ4xMpVBbJAI_dG9zJ1QUm36FPK_bXLsQoOt8lqmrmDhMJQfMQseNQmL6gd39pefqCoFbh8_O2u1VdMLbh263s-9CVAFD8L6xZmmRHUWIDM1M60IjmoO5VDfZOkp9WTh83jIQX3bUz4NA_wXpAIK3KOvR8_LwWdMoqHGwVG4BjF3XYo-5ymHM1vJOJwRuUdUrTeYEIdp1Mpp_pj4c4j9mOGWUHZv9FR7iIGOGdDSD7JfRuzDvtyb_ez_1tsNdUlhSWOWPZW7MFVifyOtMAX3E1XXC8Ekz4x2gWwrVph5Jh2X-gqyw9hhtRP8Q0GyUSxWhsOdZq9czyTtPpyl1CcVNe6Vn8p2OK-bYAaug7OsaO2ta6EDXguQCXv42jvy30EWY15x8kAc5XHxGfM0SOB1IJ0fIvAwy9Fy5AenbXRFhMm5IcQ0E6d3ZhW1GDx4vKyx47dF6UlwGKq1YwIsRNlflZp8O_bnqjaPpJ5gSgHgB3HCgmvuJMlntrD033yfRBYwtKCWuPGwwrChY3zLYc8Deu7WStF5Qfa25mf1ogugkqTfMVcRq4F0pG4nZ0e9OAXDfe-MJtMNtH9PPv5TNU-Z9FcxKQ0tuhoTKGvIdLSpio0jAAEImPg-TcHt2UQ-wj2QuL0TDu-xbIcYanVNcEwrOMa2mw5ySHKJ8zZIINBp8UH8ZvyV2GbEqH4K7Pe-La0j6r8Tb76Ox_D3vT9bqrAAz3srlijQbpF1QsN0T8iZoT1KcAu60pLjf5U2CJy6G9KPku6AFSGfUWHNCYYCoSn4DjnPJqz_EIL7pW8-RIlEQ4Gy4vyY_keTs52KeN7HxnWXOa09eT_FAyyhDdefERYaknTf4afkFWmTi2FkMb85qWRaT0OUsox7AjMORRIc7h2CmNdyGVGazMOUdXHhOf4IpqH1r2rq_cTfL1S6BTRIawAN9Lm98mnmVJJDe0TKVcKaYERwMhh03DDSJ6gwW360a5ESuXq4Ec1gyPF_PnMxA9BzInW5QkVeMCtlBw==');
INSERT INTO "incarnations" VALUES('6ca71f46513748f295651d4e57fdcc99','app','booting','configuring',1,1.70000001845897793766e+09,17,'sealed:gAAAAABrLrLs9c8_5PdeVI_n0J-VBpl195yNgc8DgciURzjlIMl_1SsZUYIWnhPDL8P6gKntKxrrVrfuJHbqHtNGttziGePyWlb40ekKt7V1-n-YdMY92E-f8ag3V7a3dHXp3a2RzdlgNLvomP6eJGk8dDrT3bWiuAzvSdMlYD1Djq43g4HrLn504aVwFr5UR4X-sTWzTpVSpN8DyDh9u4_KmkYLCAM_v7Rh7B5DuaqcCS4586Ci7-c4y9nrsdCtqC9VsAvE7SUdWc86Ubc8OeT6s_E0eWoRCuX0OJa7lmxUtkwv9AxHBOfPqpxOFTtC1Z7wbbVt1jZnZ5hWBYctqo975BcSKiZc51-wrd-NGDuVhQF-wQ5tWQW5MZGBoAeYUhI5NEGnE3_FCefC_6-8eWHecoGv_x-runU49q2sMp7f-SDteopm_zHE_6_AGfW3dGrZxJFY90grWWrdABHuFUjYxbIR6E8_zLUQW4ZRtDR2PKGuHDD2BCXffpAbiR4nxqm8QA23EmJzF4h-FgyIC2DeAlbdO8tB1QIBHN8CYPInYqhkfMaJLqBva3SjBTioySWXbkQTHqihWkIz9LrKyry96vEUk8oPnXj1XMxfFymJv6EKQbNM7x5dvDwy0f27wyy8SkFA5n32Xf9XlXPyMXy35IXP0ZY8XLz2j1n1rnrKT8CsBwTZp8ROZkFet46ZJpcrEMeM2QBaXgtcIU31-XtYzAv1d8Ax5qeewdsfLmy1YWXwFWq2yzfhzLrYjhfDQaP0bzdL9x33IMa-cXmiarIWisiJtucXA-WOMZJk-cenYMRz2099TW4iY_uUJjoEVLr5XV7Baoss9JS9btQyboVhC_h2oeXbI0tohLYfsiWdJIRxcWq6p3E=');
INSERT INTO "incarnations" VALUES('5a7df571afba4462be82ed237b5d7c09','app','refused','failed',1,1700000017.47894,16,'sealed:gAAAAABrLrLrBtAxG2URioEPuP1YyxGyivtLEJu_fpBx3HqERdxR84v6ex7MQsJwPKRHVnsd9_qvvS3P-6RHx1IoduVotZEaAEt3-OSByWsbkFUbsF348OgR1Ou-ZDNyi99H52u82gnyetENQq7wH9P-9wSWpQz5Pt0RlXbS4qlkiblK2khtOrTB_-FJ98y90ipWo3U3wZChR1y7GFPxczXUarOP9KsLZSg7xo5uPKuP3egEWZ5Ov1hl0GqoRkImicJcco8tHw1B7huA1u9Zp-h0BwWjD8vY8avLIFBnXkWjivZJ310tLM9uROGq59CI5qiq8lVW9iIYX-kgkWFUyLKzLqUWgtC3e6ghq0dklG5qlRMDkbi5dxMJ2XdN3NRCC3EEigbCG1YSPXGM8amqx445OAsufMfrNWJnrjTEBUJMorUqdZkI4ecoIibU8NeVonDFfGQXJqI2werCsrP_IpilQzwxuOFNjoFVGbWSNXfFGqRPmpyZHFmBfbOHKWqLS1TQWPgiFZG4cXrmlIkrnzuEIPkEloy8WyHVseiw2oTtOhrWvTkUESMJBKdKwnt1OIDhqpSir8PReCQLDF2CWND9AO5rQwdlsaY-FgujcJa14tPqFr7Lj_KEfh1nNKdpmdhnzZHqrGlKaI6URX7MV4_ZjSLok1DvkQeRn9a8sKjX0Xi5je6JlX2A9EA5T4LaDeaij4YGh_xYGnc734C1m91eDzAw2nfg6m0B39e5CZ8EDVjhwKKWa2DtsNMwRvNMg5QPbv9JRq1wSB3OOn1DPlE8cz3pCOfcuRwgLRmCh51-6C6pGqW3VnV0Ub67ow9qQqEbVXGu8Z9jpFjXoFOVeVqsTZvRg0U8EoRWNgx6JBEogI_K3qwdakfZOZoNVeHVj4aA59PBGvp4qtVdLWQ1BRemuNBrETBluIr6OvJo3irVDIDOozUIZtPPojDc06S-A29B_-spb98j');
INSERT INTO "incarnations" VALUES('c5adefdf67aa44d2ba4255479c4864fb','app','running','creating',1,1700000017.42811,14,'sealed:gAAAAABrLrLr6VyRZXbb8C-MFaLmE1ZyTC825sPbQSVNqs3Pw__odC9YIIMyvo824A15PAJBzwsd87XiSx6p4HSB2bLfan9sXx7CgJbN2VLxi5iEoz8WqXS9dXq74iPcNHic9W4FXDdsZSRNF8k9oFEg1BiSucbluH-cr9FbaUWKPbMDNJIhmjxnLisQbyfaWpdi7wu_2MMh59McNqfiiN6_xBrpNPFpugenUvx0Nw3zv3VtsDYHKM-Xd-mjLUCg130MCyJe03RSGV9eehPIRRJaQUiXfAkJm-dx6hvntWg2RdujiFVMx-qOZj1QwEqH4eUhT6QPHDLTPRKwXAp2hbQar-KsB6BdigVBXHX04oLLWCC5jm-JxZo4VHWIC34AaCkqmkAOX2vGYa1Ci3TLn4gx3GxeOD4CZ1SlSaaRFacAp6x_ml8zGgMXuE4xfDEUc6e8dSiT1WbxtOUW9wrmPgSZj8XOQa5Yq-QfRaRPnTf3LIJYoTMt3hBUHlFAIao3LLaGAnUG_VkMNZUiVOVBTWVFBIxHYyPNVD1c3c4LeCU3xCuMTPQD09J0Ax4xNZ5VzeA-OCoQL8dzX3XUBrxkEbbDePm1crflubyzYkyTAFtQJ6kbb0ZB7UgE0n_ZFEUrNISWZipvxnRHiDatoDN9hL0X9gEB5JVIlYOozBniWSDheOX8lE3-Ir8cA6SYJk7Z3GK8gW7JtGLxY6UtGOkHPNc4itRZH5YPIuLW9lPBUoO17S3yURN8jD3mEAUiiRwR8H4wK_9sQ9dKSWlY2IZqaQfbf021knOSu-BnRx3pTSTJBiF28DYbQnJVCFVeAU9pKnu8LLP0V4pTP99kKRRImVWR3vk-RYUHWzQRcGcNIIeNd_F7wtUFZJETSVYzZhHx5JjjzyDaGXgiaOG9v4drMdEFqIAeTJUQCtZj2eQqWEaTenj7buQMd1H3BRHvyC4hM2ckriNof0zZq32w9vN4H-t3ONcilMu4E61JJ092kJWK5WKrNMgmH2PAH25qbnHbnV8bzgUda88J44xsk7dUcJWiiVwlYMTnijDTHXmCvgpnQlEXpqs19TuDHoN-Dx-bJyAdBIY1dmAfUm_7lGYV9YsfTUSiMYUGK-px16S4lW5d_itDT_AlJ7OnVRECqe6sEGWXVz7joCra6a2TFVWEt1KlHTrRaVrBldW_BNKS7PaS_sqYSPadSWpZcfe6cDJf8Z500GvQAgBXXCTOZ5WMQzxAnBV-eTn-uw==');
INSERT INTO "incarnations" VALUES('f73e4e430bb348718e8634f26927fc8b','app','server','pending',1,1700000017.42811,14,'sealed:gAAAAABrLrLrvZYS39s7k3wN1Z9Kue3ZNUfY5S96sy_RYuH9WTdnHvlrVhTBrIX5Pohhcc2RpI_CqoWyErvh_CzZlDJXgrg0TJQX5B2Ihb76wXvzUWz5HMZPKfi41BuVfrawWLgV40r76Kz7sqIvbUt7ND48VyRorIwXDszn84WaK8QdmyOSyOPb8WNO6uoCWo6CZo-hJyDsUEsKWdGPbvXngk_ZtQvZJ8NOLFQ4E6WzIvYKuH7foE3ogbmPXAGiRWZEbhiGUtAnvopej2jqwC1lyGUVuOSLvslE0wlTCllNI0XffppvBkFmwFgP5rmXVTxBwSPD2A4CIUcIb7BGj3DcP2-8RaJCMS3lgN6ZGvve6uUvhVUGr2NR1Kpj63rxDoDUzA_gYGecP66fdUJr5FdCvQUdtNlb7M3bwaAL6xYEzS2QoLjAIgtmFwHynqvan2UovNFc5UvJyVwVR1vywO0dBvP9Yotc4RtoCrMwogyLssEMK2zayg5uI2iAJ6UIwbFP4f9KDvE-OwNRGY-FW-Os1s8nsS_zBs7A8aK3hBlyA_XQunSi3AeROwOWYipS5V97dTs0xtgEqXZR3KxWMOhlMSt5rH3Lyg==');
INSERT INTO "incarnations" VALUES('a41b15449e2d40a6aa0edc9312f1644d','app','unanswered','creating',1,1700000017.42811,14,'sealed:gAAAAABrLrLrDuUe18HebOpWZCqoPCLMSFU46Z_aRUvIIzsJnSjZkeBIxRbhmMTV5tc2rk6Y3T69kOKigrfKXz27FuMbdDChomNyTNmyXMV5HOlCjMf7KUQQISwJCNYHSxtAMrO6eUBgzzAQjFE0iZTDyiABbhS307SIFj4t-BIykoqAu4gg1zgspsWRvp_CPQ1AKmaKA0bXAv_41mXnwRjnynvnoQzvnfHc_BUb7kJ5eMiLqlhN_7wJ6qlqbPbt_Dft6vSCTUgfZorBgeUxzIDUc_scFYtXLi6fvn3DAmHBPn5iqE4tAlhkjNOY8jB8yAuSoCbEN6f2we1G9ZfxdleL0kZ5PTWOb6sz9XgaDSN9EygbCz4MUzzySFDcAmhZ-vAzVAe2xG9kZGIMwDv3oTmR5Jf4e7950rRcQXQgqqr5b_HzFu8kAoFHvIJZr1_UJBNnV_J3gSXAszN6VsVN5_VgnA8bDAQw0sReP_KPf8n-jWap47Ngf3bNssZL2zMJRnKhsOAVr7paXUcGfI3xC1xYYzP9RW3d5-ti5A7zItOgp0cwlVo2Dw567cPHkQqUqAOR9PWNbSJUGksfhqPDxs321D5Xf5PUgrV6vMFBb71A4GUl5aiWUGSLSZkZjyuCibpodNSp9MJVsZAQjL1cmzDwS7U8Pf3-gu0-AJMXP7sy9HHzzGRnD7Dmv9o5PvfQdUfrV0jqOViPTVj2xjClA5CyHd0Ow04GVK_Rw8JkyF8o2Kp8aESYq7Q6XyoFdKnyuFgF7oy5LrrIdW977iOg-QWFDda8k1yFflCLTzLUKOzqHoavMTFeqdexd76IGZQdyxKZNK3IWeJ0');
INSERT INTO "incarnations" VALUES('32f99e6b607943d1952dfa3809c7e2c7','app','web.0','ready',0,1.70000001946387243267e+09,19,'sealed:gAAAAABrLrLt7LRNZrwoBRHoKNSXsMW_ceirLMkAfo-4F6B-R1uiXzMQY5uKMHzMMpBjA4KN54Mg-E3AP2P_mU2etctKLt0qecZq9AI4ych4bE_Ra4eMMaHMQUou_Fn678w-bbUrtiO2qelSVdxXx_sA0gVdT9k54cxxK6j5f5OYwlp3mkBv-_GV71QNtbblp99PAuoOENMzJclDNhsrw9RFCjGlkjmE5m3IX5BKlqRZij2FSXRRit_S-_19mFCV5E-5ERVGEJwbigxir3T23k-UdPLKR-QDvfFR4HCpem3faqJ7zostSiIgAaosbsZ4_83HE3oCfTE6mOHAYfmVFil-3WbLw3WU4pY4y5nDZi-wJwrPiGP0I0BGdDr9OJT-rDN2yo_veRTPKdRnQtXDhL80GyQrgr9-Zaaf1c9xBdUHOy0J6ym_uNNhvSDLpsJ56UhFcHx4yKFI-gFAYA7lG7HMMwy3BEyYtS38Sy4Sj4e0EThYURDfhCnMMde-FQrpJCCdcwxQW7lbwQP8-_N6tll9iwmvx-8dpAk__OiPlbSqoMa6ept9LbO7-JrvDFNBNVJjua0I_ds2KMETYlLsY-mFjH26nN49GlcRLuac4q23NKintfJxRR0e4TiPA9rdRt8fWFZUcqPJ0rJck1jKgLUW2wuhbZ0DVZDZ-Rq63Oszxw32VEwYADBDfyRK7f5T2c3Rmcn5RcRIMoTB1we18X5L8nqxF6gHMmGOBi7IhdjAosqkpqDinAqvCzOchi1zQ2yJlTg3xgzB');
INSERT INTO "incarnations" VALUES('98c6930c2d924913aaf348daf5b7101e','app','web','ready',1,1.70000001948449754713e+09,21,'sealed:gAAAAABrLrLtX38Vz2zolxDEmdxS-xLz6nkygRdfbiUQsxIc694hBiGUpgKxpU4v8j6oCrxHl1mdY0cp31D4t5HVCg3ZFlJjdWDYGkeuV6gVDRbdXc6j9BQmXB30QPxUX9ocyH5k0pRfyrvCAO3Qc1klxPDOY_yK-6MOUG_jYATvvbI03BOzejPTmutVEtjUtPUsFfI-Uk8FUhepyF8xS8gOdhB9C03sVmg7ZGQ2VJfKeKmySAQ-rGXqSs9ew-CeF9E9Iu8pW8JDATpqL9y30vlyZjiWdvER0N_3N5NPS6_0yzlhx4lmqWFdwAMjjy78W9HmT5AyxtgL3KNa1weNPNuES_eMzQ2jCrWJGisPh9fQeVxCd73do3Qzu4ICj53dZt4q4oeMpAt66rtHQNGpSJyI5GehJgHTdgUwIghJyMPhF5GHGtDQNSjk8mpR8EE8fO-jd850xWGwwMMCayi6X2JHxR9Tt4ss-mHu6Cw10h-vHeqZX5V3FNy7ppGOV2sX41GLGRX1Lh80iKXASJ9KsZ4iA3AT5rrezogzqP3xeiTPB4oKDNh3P8Bdh3ceIIpSpQCK511lWXUuW2gY4otaBaf3RTsG4qrTjAVtjPT2t3MmB7BFlFO3GgRoCvT4BW2OB6Qf418owjLPkJaKI9TE8WK-PZjKe5419HMAmQ6UNBWvxfH8VMqFj1Hf7krqGQsEFX9Qp_UE-Mj5vE3L6mN9iAXox-rx_0dHoJpYz2vpdRicxttD9yHCplUAln9JOMhuGSDA5nmLr3Uf7CvjzYl3qEKjC8HafSXd5JuRCliKmJYrzrnKbceGs2yQy7RiXyqKxL29GeAxXwSe4P2Q93dT-IqrFMW19bWo4eR9m4kNM1vr9_suQQ2t_sdM6l_xuN2LdEO7BE_4IRSInKiwmuEzYulJXXm6kHa94VDqAB9896plSMO_SqT27zbI3zIeCwszCD8ulU8L73YtDgBZD9ijz0ZiFw63nXoSpxLRN9J-pPrCNf2FJa73YOdz1GVugJB4YoGynktqQHwVFBrkcn_pCyGH8OikJsA6MKzCviG-f3SUNkJ0IpwLi2y-hlHf-Exsx9P2dFRSeoI1aSUjwf6AoiB34NFsxantRVUIwGpd5C35lIeZcY5i761fyhHkEKxQKA7GvSSUsZRAD_ZkVUTeR9WH6m-HU3XF_jzfhY8gU-YWddlk9mF9tcDx0_mp68LRs0ieeRxSjsum33s8-X9sND92z1Ja-bdzTspG02KfuRzKEwBwETK_0HpzfPJQA_SXiyoafjjBt5bK3NVP-Gj7Ua0dZZvYQodNB2Wb0eIqObZ7_bZ0_r4UKoDVBtwCCUtCPsItxFxywZYF');
INSERT INTO "incarnations" VALUES('e271ebff9a6b4910a764b6462f83055b','app','web.1','configuring',1,1.7000000214709677696e+09,27,'sealed:gAAAAABrLrLv0rHmhkOwCKCHEyWVxfzROiz0M3AMY2ckLrEUKloyAQYehjo0KRCJ5EjDFHLtkvfMhtsz1OLJOzycXzM1DK-zo4bygOQgnZw0BmA903Jcig8oMZPz26BmzuF38DX3BD7RKzyjto_n6mErb0BX7U0jN-MNMCBfRaJWjKrVWYPfXQG5e4hdqub28k5Kr02rYDTJAeipnU1HL_u0ksas380ITyHrYP-MABb6-HiS42vtszq0l1a59jXxkJ8tEjNrgYrdCBBBdslyFsDZvbNfNII37C8OjQE6IrG9pV3krgm6Z7sbxHLb_4rkQ2l2t05xSlqaTGLrVzWHofd4c6VlAVAKB0G79k7Caau6Zg7sVC-rIP9_f4UItTQz2CH-vYQPJB35i8gCuBjIDytdhUczG9GCli7f_dc8x3qEk4QwmcdNEktQYcFSZkXpHa9vh6gcYCmawHzekqAmTdpbbqk9lkvsMbqViMvd4pdOWzWgV4UohFzSTD6MRrotoz1Uy05qtGxW_q9q5ibK2XBYa2QPgyA9Y85sdaYlkR9R-UB18b-Z59SRDrPDTKPzI4TXx1fCkdwE4cmyaTU6U4PbmLpwWPETXcHZYTf9WzvIpiFvbueSqpf-D5FOJK3e6rMpQlaHUwHPqVDRe-UrZYeqD8IV1acoBnTwFCwa8Yi8QZ2jqxFLrr68QVeNWr8iwmtzli5-xA9cCIKxXhL78xPlJwNjrg9lzHww-KMTiDs4d8z6Dycv6fiPlRQ5fVDNEbLUlsSmYLBou_8bsoZu81ebTldbPJFtPocCCdJyXFfef8limOrXabjUcfp2CaB3rG5CYeulpSa_ShadDKCSrBmXUdCzt5v5SsI3ISDyMA6fJ3nW3IhsfhRXlqiDE6-6hx2jtOx1VsvtTmnhlJ4oM4bw5SfcEE-hYby0YiKB-J7HaA1gbWhgNTCsUDfDyybADBbaT9L9Sh9_cLHWz1QkHXj0585-Yp60pdLHoao8-U0wg5MhqNT8_bM=');
CREATE TABLE leases (
	worker TEXT NOT NULL, 
	stack TEXT NOT NULL, 
	process TEXT NOT NULL, 
	expires DOUBLE NOT NULL, 
	foreground BOOLEAN NOT NULL, 
	PRIMARY KEY (worker)
);
INSERT INTO "leases" VALUES('start of ghost','ghost','frozen 1 1',1.70000000019530677795e+09,1);
INSERT INTO "leases" VALUES('8765f97ce5914945a48c55b1ed2d8c01','ghost','frozen 1 1',1.70000000017605900769e+09,1);
INSERT INTO "leases" VALUES('0d897c37c8dd47118d547fee2ed05904','ghost','frozen 1 1',1.7000000002064788342e+09,1);
INSERT INTO "leases" VALUES('start of farm','farm','frozen 1 1',1.70000000024266266821e+09,1);
INSERT INTO "leases" VALUES('81f147958b88431ebfb4ed1fb98ed281','farm','frozen 1 1',1.70000000025800800324e+09,1);
INSERT INTO "leases" VALUES('a50cb1fd92f34213bc2985cdd6f1da83','farm/pools','frozen 1 1',1.70000001527096271511e+09,0);
INSERT INTO "leases" VALUES('start of ha','ha','frozen 1 1',1.7000000013631074428e+09,1);
INSERT INTO "leases" VALUES('668a1fcc8e8d42f786bd35834d2b3006','ha','frozen 1 1',1.70000000209973549849e+09,1);
INSERT INTO "leases" VALUES('d1ec8329b7d04488b541ad6c03b05377','ha/services','frozen 1 1',1.70000000210152935986e+09,0);
INSERT INTO "leases" VALUES('456c6e4483c14bd8a3ffddebad551f85','ha/services','frozen 1 1',1.700000017116091013e+09,0);
INSERT INTO "leases" VALUES('start of app','app','frozen 1 1',1.70000001742680501935e+09,1);
INSERT INTO "leases" VALUES('e35c21c548eb46c5b5903bfc90a7d278','app','frozen 1 1',1.70000000238261389732e+09,1);
INSERT INTO "leases" VALUES('5883f305b9b841c1b8583ab387c2ae6a','app','frozen 1 1',1700000032.42811,0);
CREATE TABLE logs (
	uid TEXT NOT NULL, 
	station TEXT NOT NULL, 
	start BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	inode TEXT NOT NULL, 
	upto BIGINT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (uid, station, start)
);
CREATE TABLE machines (
	id BIGINT NOT NULL, 
	stack TEXT NOT NULL, 
	source TEXT NOT NULL, 
	state TEXT NOT NULL, 
	sandbox TEXT NOT NULL, 
	offer TEXT NOT NULL, 
	stuck_in BIGINT NOT NULL, 
	since DOUBLE NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "machines" VALUES(1,'farm/pools','060fb5c35559430ca56ba9a21629d19b','taken','','{"x": 0}',0,1.70000000031089568142e+09,6,'{"id":1,"stack":"farm/pools","pool":"builders","source":"060fb5c35559430ca56ba9a21629d19b","slot":0,"head":"builders.0","uid":"3491c22b378144c39df7a969c1d05cc5","name":"builders_00000001_20231114_221320","made_from":"ed21f940af529733","mended_from":"ed21f940af529733","born":1700000000.2709627,"state":"taken","since":1700000000.3108957,"tags":{"x":0},"data":"eyJpZCI6ICJib3gtMiJ9Cg==","attributes":{"id":"box-2"},"ticket":1,"first_lent":1700000000.3108957}');
INSERT INTO "machines" VALUES(2,'farm/pools','060fb5c35559430ca56ba9a21629d19b','taken','','{"x": 0}',0,1.70000000131321740148e+09,7,'{"id":2,"stack":"farm/pools","pool":"builders","source":"060fb5c35559430ca56ba9a21629d19b","slot":1,"head":"builders.1","uid":"9672a0ce6c4f4a02bfa8a7df05956079","name":"builders_00000002_20231114_221320","made_from":"ed21f940af529733","mended_from":"ed21f940af529733","born":1700000000.2709627,"state":"taken","since":1700000001.3132174,"tags":{"x":0},"data":"eyJpZCI6ICJib3gtNCJ9Cg==","attributes":{"id":"box-4"},"ticket":2,"first_lent":1700000001.3132174}');
INSERT INTO "machines" VALUES(3,'farm/pools','060fb5c35559430ca56ba9a21629d19b','starting','','{}',0,1.70000000027096271519e+09,5,'{"id":3,"stack":"farm/pools","pool":"builders","source":"060fb5c35559430ca56ba9a21629d19b","slot":2,"head":"builders.2","name":"builders_00000003_20231114_221320","made_from":"ed21f940af529733","mended_from":"ed21f940af529733","born":1700000000.2709627,"since":1700000000.2709627}');
CREATE TABLE meta (
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "meta" VALUES('id','b0029025f7104b20');
INSERT INTO "meta" VALUES('written','1700000002.2853394');
INSERT INTO "meta" VALUES('/ledger','{"seq": 7, "machine": 3, "ticket": 4, "waits 0": 1, "waited ms": 1098, "waits 2": 1}');
INSERT INTO "meta" VALUES('key','5943e6915140d261');
CREATE TABLE notices (
	"key" TEXT NOT NULL, 
	made DOUBLE NOT NULL, 
	due DOUBLE, 
	tries BIGINT NOT NULL, 
	error TEXT, 
	body TEXT, 
	PRIMARY KEY ("key")
);
CREATE TABLE offers (
	tags TEXT NOT NULL, 
	PRIMARY KEY (tags)
);
INSERT INTO "offers" VALUES('{"x": 0}');
CREATE TABLE paces (
	worker TEXT NOT NULL, 
	place TEXT NOT NULL, 
	gap DOUBLE NOT NULL, 
	slowed DOUBLE NOT NULL, 
	refused DOUBLE NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (worker, place)
);
CREATE TABLE pools (
	stack TEXT NOT NULL, 
	name TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (stack, name)
);
INSERT INTO "pools" VALUES('farm/pools','builders',7,'{"stack":"farm/pools","name":"builders","offer":{"x":0},"elastic":true,"max":3,"max_starting":3,"counts":{"starting":1,"taken":2},"next_start":1700000000.2709627,"last_start":1700000000.2709627,"last_good_start":1700000000.2709627}');
CREATE TABLE replies (
	caller TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	request TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	body TEXT, 
	PRIMARY KEY (caller, "key")
);
CREATE TABLE resources (
	stack TEXT NOT NULL, 
	name TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT, 
	PRIMARY KEY (stack, name)
);
INSERT INTO "resources" VALUES('ghost','late',5,NULL);
INSERT INTO "resources" VALUES('farm','builders',2,'{"name":"builders","type":"Trueup::Pool","properties":{"member":{"type":"Frozen::Box","scope":{"region":"one"}},"tags":["x"],"max":3,"max_starting":3,"max_prealloc":0,"place":{"machine":"82613688e259","user":"1000","folder":"/"}},"care":{}}');
INSERT INTO "resources" VALUES('farm/pools','builders.0',3,'{"name":"builders.0","type":"Frozen::Box","scope":{"region":"one"},"care":{"variables":{"TRUEUP_POOL":"builders","TRUEUP_MACHINE_ID":"1","TRUEUP_MACHINE_NAME":"builders_00000001_20231114_221320"}},"member":{"group":"builders","index":0}}');
INSERT INTO "resources" VALUES('farm/pools','builders.1',3,'{"name":"builders.1","type":"Frozen::Box","scope":{"region":"one"},"care":{"variables":{"TRUEUP_POOL":"builders","TRUEUP_MACHINE_ID":"2","TRUEUP_MACHINE_NAME":"builders_00000002_20231114_221320"}},"member":{"group":"builders","index":1}}');
INSERT INTO "resources" VALUES('farm/pools','builders.2',3,'{"name":"builders.2","type":"Frozen::Box","scope":{"region":"one"},"care":{"variables":{"TRUEUP_POOL":"builders","TRUEUP_MACHINE_ID":"3","TRUEUP_MACHINE_NAME":"builders_00000003_20231114_221320"}},"member":{"group":"builders","index":2}}');
INSERT INTO "resources" VALUES('ha','db',2,'{"name":"db","type":"Trueup::Service","properties":{"nodes":[{"name":"n1"},{"name":"n2"}],"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}]},"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"care":{}}');
INSERT INTO "resources" VALUES('ha/services','a6427974d6c04944883979517ffaa5a7.n1',19,'{"name":"a6427974d6c04944883979517ffaa5a7.n1","type":"Trueup::Service::Instance","properties":{"serial":6,"task":{"act":"stop","part":"web"},"node":{"name":"n1"},"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}],"env":{},"names":{"TRUEUP_UID":"a6427974d6c04944883979517ffaa5a7","TRUEUP_ID":"a6427974-d6c0-4944-8839-79517ffaa5a7","TRUEUP_RESOURCE":"db"},"script_timeout":600.0,"check_timeout":30.0,"lost_after":15.0},"timeout":180.0,"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"care":{"look_every":5.0}}');
INSERT INTO "resources" VALUES('ha/services','a6427974d6c04944883979517ffaa5a7.n2',22,'{"name":"a6427974d6c04944883979517ffaa5a7.n2","type":"Trueup::Service::Instance","properties":{"serial":5,"task":{"act":"start","part":"web","leader":true},"node":{"name":"n2"},"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}],"env":{},"names":{"TRUEUP_UID":"a6427974d6c04944883979517ffaa5a7","TRUEUP_ID":"a6427974-d6c0-4944-8839-79517ffaa5a7","TRUEUP_RESOURCE":"db"},"script_timeout":600.0,"check_timeout":30.0,"lost_after":15.0},"timeout":180.0,"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"care":{"look_every":5.0}}');
INSERT INTO "resources" VALUES('app','steady',2,'sealed:gAAAAABrLrLcO-C5irfRQFnWNcq5y6xDApr5vjH_59XWYtfZ46gYw5YQm97OMaMSJeB3skneAh9IAgAvVXfuIdzzFN8WTgVAuZbymiXwi6Mqs6bx8jaTgHp1oL21zYm9lWHj8XouhrNsl994hYFJJWs6X3MOEfxyrYWD6II1peuriE2gBcQnexTo22JI5SBBuQ7fYrUsQivm833qRV9Xxi1PY20f75DKwq4N3q3UPVb9tCYn5qZ6JB5LYTK01-Qr_k9ZSsMqQ8uhbz6qKSmIcTRZzoYHFUqiqQ==');
INSERT INTO "resources" VALUES('app','script',2,'sealed:gAAAAABrLrLcWUokcvItte9JhR4-l-MHrAy0PbDSYLnDqBclq60lqHV-uRl2Usj5LWe-B0Lpzg9pcC5oEiWeZxrhjR5kIwN3zfDkIsDGTBg4m8TD87Mp4U0hUchA55OMRJrLPU91-p1j6Bb9EOdEZzjRdbeOcA48iELpUeqGRkG7QNYB__jubj66opJc3YXv3SNq4K9xEbYDKUrY57sI3oYCqa3SBqoxhJo0GLs4A58llBN-fnrU4fXU-cEb4DeUI_s1WywQUG8AO5HRoLEvrltJVpKeByB_T24hFJPpDi2a2ufPu2Mykz3TTUBWW9YDM3whTkvLQpNqlig8aqDoz9Wu4DfofyV4BaRp__D9wjEgW7IDNV1Cn_rRIO1IVmzZSD8_T5RRw7rRT9Phgp_LLapQwGsIW0UMRPpGrlsCigjzLS5V55MXZXl10G23hOxaW6srchgtNSp4');
INSERT INTO "resources" VALUES('app','painted',13,'sealed:gAAAAABrLrLcGd0SsRXaQf2xH9ixQyIZ0kH7TQqluiLRzShmJCERUCh6C88wJ6LUpVE6uL-xMKGjH-KZCrpXnJU6Ln1lyOdCGF4vMUjGu3SOhFjq2uv51dCi40-d9HwZUL39hiufrXl8UMAVeIv67XBWQAizkWRdeLfW1OV4dkPuB7W9JnefH2o71MVmfXQ1RpSDpIuuoMrR18K9xM6xRZUjfr9Srshpcw==');
INSERT INTO "resources" VALUES('app','leaving',13,NULL);
INSERT INTO "resources" VALUES('app','server',13,'sealed:gAAAAABrLrLcebzm3gnGBVnn-CuSLCrtga4MWOwybeE7NpvPyibmTrrEatkifYc9uFCzIFiU90fob4LAsyv7g2aj0lmibGqJpnYlqCOK0x70aLtlNFUrMghqOUD0pQSyEsJpdetaO3kVQLFeGQLI4ra_9DjRBzRpYoJQBhQuRu541UQ31z1LPkVz1zyZMTgofbdE5y-3TEY1dsmJzngbg2cCF0QlzcxkeQ==');
INSERT INTO "resources" VALUES('app','web.0',13,'sealed:gAAAAABrLrLcKIdJuv1-NtOfefgpOp9xOC-wcykpQxAbZ8I112r6Y9IiI2RlW_AfK3NQYRJoHy-0ZjVpBJ8DyocxNEINj9WyyEH3jgafNcnN_1mb4Tc7Gp6VWcHQ7TGkVwhU4kYBkuicZLb-j-wBYpgDwY7KWH6uj4KyTiXmbLgeiqUrZu3HNUHoeZfeRrZA1fuPXyoC5mAo7eBqmPekG2lNz84W8EJYpUBmjzchXsi8f9PJDu9_gGL96V6gfRAQgvzbN5teUo6-3z9krht6zWPx_MlTlTLoJw==');
INSERT INTO "resources" VALUES('app','web.1',13,'sealed:gAAAAABrLrLcVmp8JBrbUVG0P7dC2IStSZTX7kBCUup1psCmqZG5k-2kFThdLR__cgBgWnrpUsNpKU5pw148HjgthU7fPP-kJJSNEK8HkaZzn3vEA9RioauGVhwJQvxGgXVW09o82Gn_vikYauuTit51KBLzJCd7L1T__remnfDIcKJjvsxQQ145rAjm_k77hVqkVz4f88IkNBddGnOyx9wsCZQ57hwQnVCDwhYc6TKkyPeHfILE4TEQE-C0eZ2S7jrXK5UptaRro05DrJYaAh6wh3DTDzGenA==');
INSERT INTO "resources" VALUES('app','web.2',13,'sealed:gAAAAABrLrLcSpdbPwkkDZ8iGo7fXIG5Xz0AsezRuqqAOz109GLjyFPFd7p2l5hws7tGfJ_dNthW5AasXtXgvAd_jh3Ih4Qrqy6tVKSMhsjNX58_RQ5fJ8IgYzRaPw4lnnENJPtMvP8S_X4woTPoaXMFAE7oB6wPUNb_GY0IXWw3I7Qc9XecFNeNAg0FtbOst1v6So2_9ozNO58QAHf4vlK7SF-jyeXsO7qUxsXWcKsr2_gL30MBDrz6AIvnuScwlVAaEVKdVXXLqyDGxLzu485hDTpKuKYUbg==');
INSERT INTO "resources" VALUES('app','web',2,'sealed:gAAAAABrLrLc46xk5r58i_224yCoa7aZeM6weHRU4x1lkreA6HsGOwC2KCK1PyWamk0QcTnvogxvweXf7GS25gHSi35iY5XJsiVLZtJLjtOj_uu3QyYQWRGKcx9g-CQV1BXyDmeFG_3n5w2rsHZN-UiXpJ67B70iJ0qC3Akc33vGWHh68grb07Lc2ich01MHi-P7yx6r4SFimJgnPhnyApv7yi_6rp1df5XUrtySXWlwC0S2A7np9Ma6FZLa7_idgtsUfOCEdJgaRpN3LbZP04u7585pHl0maa9yrmqc1u87hHepHyS-gV8rmgr4Lsz0Q2N_a_iP4GFBN6oXnQL8xAICkfFDWhZaW2u_0v1IGxvRiGf5BBwpqJlxdCcLgbViVhnj3GuugQc2V3em907X1hpw4FkSBUJZqjyFigobliYFRH1VQOnI2CU_rgvvpjNa6OlcPUUzkTl00uriciGo7zdBINEAdZzv_37Q4BRFqpcHp8A4_FFxVRWrJjPUW3bw9XA27YEOJQ44f9o3x03megQ7ocbe4gjmxjVG_3aoiYMcxJP4zdbd4RldpGOCDAG-ySUXXjrFrNEVa9MRt32JG5V3fGgB8P2jDaBQxmze4dGEBp_jkc-rybl7dJxaWEJvGJMe78DpPPpKgLSrLO8gTximkeEVl1_vC5uSkZCkmK0IUVnbbOVdFyvz3MoK6ZSdF3wttT7YAftGVUoKA-rB-PBG0guSlbX6CXF9FYfUMdG-qawfseC5yqt6MgvYn5HEOn_3n56cbVXxPISF8vZLLUQ6ktsaGtiyZBakLlE9NavaIBnDJj7j2heEbQuMgmFmL9SnvhPrgzXjc4sy9UL686DbcWbpOICgQIfVS6_vCOkI2q-wsq0V-0gviiQHxXckCoAGloy9juqqinPLzLJOdbIFfxP9lcjvYw==');
INSERT INTO "resources" VALUES('app','unanswered',13,'sealed:gAAAAABrLrLcHJrUd2R64m9aKUIgTwohlwjFlieVDEjvNqx2Am9UYpWBoeN-dKjBbmIm8NI_xnBdyJWkzih49hvSebij7xZnayaR4f1pWot0d4_mm_zvaj8c8YiCutY7Qo90_mc0zV8-EiZZOwSmmGwCZJaaZhJ9FbNv8dM_KrGXZHrU25wHPZo=');
INSERT INTO "resources" VALUES('app','booting',13,'sealed:gAAAAABrLrLc_XchwWJDpb3FdBwWqviDKofeel-gZTBIvmzER9OglyVXwBREjLzEYJ1eyJ1Xlc0rdAePbq18X7GHD5SbgYwJJ4K3kz8l3x08jhWZhjzqJ6LaF1e3GUEZd03X_B7ipZK1TyM6WF-T70flnclMfJPy130dJ0noF-ETpyP6YbO-QaQ=');
INSERT INTO "resources" VALUES('app','after',13,'sealed:gAAAAABrLrLczDr6AtPOZtbyUX35IQl9Eqc7GKQJ5Ug0lQxaw5osAcV_dnu4Sb0QB6ta1M9JnbmRdKKLpfnK1SuWvuUyhfWkBEngCS6g9mXmu0Y3nR-tGpHr_DzmHZcNxHqg-3551M5lAVG-MnQUP6_szZwlbFVr2a0qBA0AoeC191L1NcsfrBIqAX9qFlsASuKeuElunIj4MFyueSOBSogLB49Rv4yqkA==');
INSERT INTO "resources" VALUES('app','refused',13,'sealed:gAAAAABrLrLcoT8lDJS3yIilun_YWHXMOVMz9BY4mjETvKO_30qEOXICGQoLlrZM78EGPnBhUqm5glkaAaQL_ldvkqI_gJ0tqwxbt3BqhlVptXDU2OVVGZCpahZvmlEXcKYF5a6RBRTlvXoegg4XaQoN12Lh0YHZjkgShZjZdOXfxXRfXOkPZ3M=');
INSERT INTO "resources" VALUES('app','running',13,'sealed:gAAAAABrLrLcpkhksVlpouyA6gzgkorB_3MmyeScfauHC-swjCWnmfhWY_34LkoopkHdygjPnQ5mbd_W03-23dWc0BcDRWN_4kNs6rfTSxZTSjyCqJI-JIFvw9ey1zMRcPp0-wW2iSDW-ucSJBrjfueneS26nylhZ7ahLbGdnkQaj1e9trWDHKAQKO-EjlvUyqlK6NG7yKBISjXVLEuOEMeFTsv-xS8P0UFQ7C3dT8b5u2wVJefhuIZcrQ3Dr9k71yvMlfvsRxf3r0irlByUJ9pNZxrlO-byUwvKo1S73RuMMrg0wvVd3RPP3WdFK9t7GEe8c2sN0e2WJCQLTOfqhh4JiyQL1qMJO7tDDDr-APquh6PC_DpUnjyKxtWwzj1_KkVD91MjlHqcEBc6kJFN0fgTN7A6vt8lX1CUMZwDr-7rDQqGALZw1iYLfqz8slFNXdaNX1tDsvU8VBi-apnraRXjIer3KDYpbZ06NKCQKCodid51FL0t48llnRqCmbQDjATgiYdg-juHo0MwsTXYavWwteMFlmdmqum_GpWFvLC6x6dCQtQeyQg=');
CREATE TABLE revisions (
	stack TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (stack, number)
);
INSERT INTO "revisions" VALUES('ghost',1,'{"definition":{"resources":{"late":{"name":"late","type":"Frozen::Box","scope":{"region":"one"},"care":{}}},"outputs":{"first":{"$call":"get_resource","args":["late"]}},"secrets":[],"patterns":{}},"file":"/ghost.yaml","source":"{\"parameters\": {}, \"resources\": {\"late\": {\"type\": \"Frozen::Box\", \"properties\": {}, \"depends_on\": []}}, \"outputs\": {\"first\": {\"value\": {\"get_resource\": \"late\"}}}}","parameters":{}}');
INSERT INTO "revisions" VALUES('ghost',2,'{"definition":{"resources":{},"outputs":{},"secrets":[],"patterns":{}},"file":"/ghost.yaml","source":"","parameters":{}}');
INSERT INTO "revisions" VALUES('farm',1,'{"definition":{"resources":{"builders":{"name":"builders","type":"Trueup::Pool","properties":{"member":{"type":"Frozen::Box","scope":{"region":"one"}},"tags":["x"],"max":3,"max_starting":3,"max_prealloc":0,"place":{"machine":"82613688e259","user":"1000","folder":"/"}},"care":{}}},"outputs":{"first":{"$call":"get_resource","args":["builders"]}},"secrets":[],"patterns":{}},"file":"/farm.yaml","source":"{\"parameters\": {}, \"resources\": {\"builders\": {\"type\": \"Trueup::Pool\", \"properties\": {\"member\": {\"type\": \"Frozen::Box\"}, \"tags\": [\"x\"], \"max\": 3, \"max_starting\": 3, \"max_prealloc\": 0}}}, \"outputs\": {\"first\": {\"value\": {\"get_resource\": \"builders\"}}}}","parameters":{}}');
INSERT INTO "revisions" VALUES('ha',1,'{"definition":{"resources":{"db":{"name":"db","type":"Trueup::Service","properties":{"nodes":[{"name":"n1"},{"name":"n2"}],"resources":[{"name":"disk","provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\""},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3"}]},"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"care":{}}},"outputs":{"first":{"$call":"get_resource","args":["db"]}},"secrets":[],"patterns":{}},"file":"/ha.yaml","source":"{\"parameters\": {}, \"resources\": {\"db\": {\"type\": \"Trueup::Service\", \"properties\": {\"nodes\": [{\"name\": \"n1\"}, {\"name\": \"n2\"}], \"resources\": [{\"name\": \"disk\", \"provision\": \"touch \\\"$WORLD/disk-$TRUEUP_NODE\\\"\", \"provisioned\": \"test -e \\\"$WORLD/disk-$TRUEUP_NODE\\\" || exit 3\", \"unprovision\": \"rm -f \\\"$WORLD/disk-$TRUEUP_NODE\\\"\"}, {\"name\": \"web\", \"start\": \"while [ -e \\\"$WORLD/hold\\\" ]; do touch \\\"$WORLD/held-web\\\"; sleep 0.05; done; touch \\\"$WORLD/up-$TRUEUP_NODE\\\"\", \"stop\": \"rm -f \\\"$WORLD/up-$TRUEUP_NODE\\\"\", \"status\": \"test -e \\\"$WORLD/up-$TRUEUP_NODE\\\" || exit 3\"}]}}}, \"outputs\": {\"first\": {\"value\": {\"get_resource\": \"db\"}}}}","parameters":{}}');
INSERT INTO "revisions" VALUES('app',1,'sealed:gAAAAABrLrLcWxdqN9ELMsTk9dqcsA4xo1E_HlUFDeqZJyBWwIvV5KOfSXLonY2b8NjGiicHdlOW7jOu2Sp6Fb_N5wNqjsjA0dKl8B0USqZYeml9PmSoGgEfDbTfkYuAKglsk8qRCSTOwjiQVxp3KMrRkoauGliPYbbDI-hjxsq8Be_3sn7RCfXS520zDgdncvTbdgqr5xBrdwWcrAD6mvZWgpgoYJoZuKAuihGsJpFg3588X-xI_E8UZ1MSbKAKOENaf2UUeWdw2iU_fwYmZ7uLT7BK4Flu0fhB98ZMDUyW9fXPeyGfIf2p7ekAXETbb0dD26LmfbralJdODGh7LN2H7BtrBtZVu7EMrrczUxBfbxQG2QOtSUtPmEYA4oB4gUjMx4wAVkKHX-E34Gi7DnZoNPskPLlkeiChL4Jf30TBw7d1gPxpeUPqHccqHdVi3lTQ1wlc05C0aOGNvE1ngsNONNbtRZkTg-8QDdSg4lbzG2Z_tMmmrpgl6djewohZst0sgXtiFyrcp54Rx3WCACn2NT86jzI87mxG6M1dWfu7rjeOiGCFNlmNbW5TvO6vkEOvkhIJM1ku_QrifIY52kAIUbiRp7AW_NxfyOEJ-IvFcnmUI5AcURChg5HKRzCc7yzZIxKxm_eG2hPzqAcY5WhoRGteg5hxl4ys_1VytZYC9Ic9RaIibNxcz3LyC2I5UkOVhcCQtrqD_TLdO0UhllaYtpsDOd1h6mQOdSupSz3uT6-gi7vGrS8q49YNlC7caEo0MfOAmeFDzQMoWpHHbWxh3AZS_7D6eFdb94T8RSsnzCtA9eALPZ3FvOcDt0KgDJSMqa_sfq5xm9uOmmHkrcMG3Qe8T4lGp0GvHMFIcB01Z5tVxwwT4U2EyVEAyK5TNF0oznP_6iqmQGBVLwnnZrFiZScNrOIHy068Ki5RFsX7tzV_WuQ8ClFdR0x8MxaFyOqW-HI4y_oyQ5bwIV2TAzmN-cjwZ3gWjQ2S-e1YCowWmsmcfbePmxFi5_gz-meS21HxExnR3m7RUrL3ziSR9agXOPOXEbCFoMZoWJD-ch0U-tTTl_fZ0PPSNYiS5hUr75gYG6fVTIoKAh2QwiUurP9hus3OhdqoPo1C7Js_O9C4jq5fZBZQAKxYbxaWqB6jnIla6Kqykoh4uKNxw8hrcqaS2SSZz7IjUar2nDV2BiLHhJTexAqrseSyD0LE19e2oRwfCRvAj4g-_zmrPzPohsLyEV5_vXz-YqQs5AiBMaibnhW-Bsepod88IiF8er5-WFwwOkXqt3k1kbUNExui6pN_YwjYssPuB9AzNVvLavxISO5MKFcttMgiLuAyg8KyM5q0kHb5DgQWIBtjgQdJAh2siA27upkYCmBJaJsFWdsYMaV0oLcjBQJvCxETmGQxp6C69ZKIZbiN0pX6OyhqplmObbzcC9Fm0HYhLmxrksmXPlP-zny8aGXWtGa4Qf7kuDYqv6rOtnoibRBMBwPEU-hN0MFubStCeGITsxTNe5cT8g2XG0-gLJuENdNQMrJanw1iA3vwt9s2FXJlzYMS2MA7KaEU6OP_gvCFanpk9zRSksrXovGVZQ7RSUetlrYqqKvDfL4gQvVpl1fuMTDpX1YFjRcfe5Z2dusJbgVJDriwkkZHJypYE5MMfWXDhxMbEXmh9cEdTTQ5Se88Be9wqt4nSNy1zT5em7HVnoGWAGj6CZ3w1D4Ak-a4z6SzypLbt4Di3WYi_0pRip3nJN28iGl_1UGWVpLPM-751TpCh0oMFNZS8i-CYyURdYRQUXTQhZaHSPdLmFg_9ZBaYiMTBc0KxMv24Ja0DwE2riICHp50X53pjGGEdHW7FXKrH3MFc_Ke38TzqRf0BbpzX_JD1RHGog4Lz3RgHhOVhjwOxosHowiqTzntJFMTSInanf1h5BrbVQFistaaSoeolKSM-XEeX8kyxTQB1vE2QxbPS6usT5CS9Rn-Q8nsUTiNp1WG6S_Axcoj6dO3org8GkKWdq3ctEBBuBtJMOE8EtCN3zSGstvcCj8uEqSk5GkUcH77rI4eCp_XaOSMHGv99OEfwpbWZsPaJN9GUgyH8GnaITdbciYi7mvut_qI9pqZ4ZngryyvNZLcPqxHODynfYFhT23j1r_koERy3gmAWKMTno0JQ3TDl2bMy6YDj7LtqydeyICij1MjNO71UyJA8KZ9mjL_msKuKZ98kcOWoUXCPd07icqqI2DMI_kA364gORXVFvDeOmwl40RCsqBPJVNmI-vt37WyXPbCEcx1msGsQaqG_Wuuiry9k9CBFmFBAfH6ffouDw600FynNiirco3gJ-q-2-yzNG_2ZxeM18zNmOhJllvx7KlcqRYE7eByhzeYbp3XH1NClBIVIo427HEntFeRPmu5WvtovLznPRGQYJ4ihh_pnPMbJYyks3fF7lwcf6RxYoieXVhqTdsz2Wc_3f9I-nbjwVBVaO9wunZjysrB-wWjW30LnzBp-m1rviJq5hzbgujbpbSU7ZbdTfTeLBFbkIm0Kp5cG7LIYG901mKMsHNtiu9remdOuZHKmK3uW2MgmzfNp9y9V4Nl8fxPF2JZu-_oE9puAsqRuWOhcQetEdm5QHoZry3v2OMIbkDR688SjJfbKLrgKZoTFvUTLkTKs9J5qYBgS4UwJMAGYLw-Q5prshXtRrr0T0sNGj1LnFnT_jhYCHX4XSzvbqpl7a2a55teMKoxk-jtISq5qOlScK-PNTmvdicj2KsrZiooFkpb_j4UJOlkdANnrNrB-MvOyPRhIdPb1hegM1_Cvh53bFkC-E8bbF4af7PCjk-1SFPgCpZzwLw4zd7rmB-JEYTLfIsRmVXae9lpKrrzpl4PjTnZ5rm2MKWLfM8k5m0lK1Z0Yo2iCWeg9qw1b4UDO5dMlUOitiv_Fv02uMyFEheQmWB1GTMqvmAPO5GH7z4eExxjG-ReTeHkQSOYz6cOBPmWrpaPoOFe4JqOj82R1V0Z1fOQ3sp7ZPOgdP0FDAQCW5t8sqrHzWxPc6tu8yw-7eJZs-8IXw-32ha1xIdJPsbf51TX7hJ_dnbeldRASzhLpP_eSmSBCqXLgS9AYyfM2-XDjRZCF9ciGMkIH66eK0TKY7ELTiGODgVX_fBkAqg9T7HYzi-RMwRgQTQHdplJpZW2Kx9u0R4gdpreGwIZRykNiuK6IPGLh9RADtIj3xPoGAoUvTP5XO4HSxIfUCXGM9HVqNvL_PicLkwBUdJTpV7XX0_46jwmbQ6-vKXrineLE3tPecYYdeBeCPEru92Aj7XmLCZXsengsTpYE-X6jrhqqkUO5md7-EwcTAtsLD3UIp4XMbKLo8j7Woixms4chV3il2K4u-hP4tXbodG-mDQKMjzKcYNlVKNKt6CvXskum9vMEgLBAkhbfrHW4s0DnCMuLcWPRn_aBHcEcyGHT03oCVJ2X4c2768bv-aNPTTWWVIA8MEcdK-DKPTD7oD66pTIQU-YFKzfAYo1EUbhL05RYIWUrQ3_u5QXitgsKUlNFcKQ4mxhgJUyVYCSdeTqFsLd4nl6k4AB7nrdCBwmwzlaN0ud4VfjQ4pl5ZC5rbfctSeT58hr6npSawit2InV2KSPZh3IpNA4uNh7Y5f2nSbp9H9vTjqlqsXafx2rVeilQ3447ZNIWfdN0qTYvcuHp-sfS77Mt5EhkoppurP3EQaWx2baPBevCRQYZTHAF1olVDuqKjC8zX5BvNFSRwcK3085i1STUumnKEM53-7hLbk4bvo4vkGxeywXIm_tqdZfKxJenKMo2FhY5qZixDCtHPf_ZrzZpw_xvM8HfWZQYzwry5Vb332VEPQGqTkTLO1DwtESLc-0k4LhSTbXlxZuy7hVZu8njjdatJm4SnDG-wL1RhDDQ2Lf0vI9zmsHCDDB8laxpEeIN5ilubZs18B7n2Id5RYSNHPnuzxgyx_0kdJ79OksZQtTfsfBpfBviOuBLJ5ee-DGxxCg7HsDO3m7q0ofyvrb0OLv5R97T9UL2QHzM0wgFENEeBMBjOnKs46oE6sb4uJdd29I230c-ecqNdf6eX-p-Ls_9T5m1uQrPc02CxhF0Ok30vBYYYAAhuLpiXzrYbqlicqV4cyjT2jYUflnt5mMjdJchqqX4bPmq3AY6jmNM7YPNQhIgcwHjTjD1H57pkwsmCC82SuMpFhhtJg-JHVTsacieBMYIEeAIRHFUUwwr3F4uBz1wsOVCMRP-qMCjTsLhU_5sHedTckWj74Xf4EUbFg1DzTiTsFogujqC7dLY5Zwp7ZZP1KS2VJrF0fLYugbeenvTW4bABuP4VID75xHH4KA8A5pdpPcqGB0c8yOjtdafqPnRWMBFguYc467xGMrUiqF1rFmcyte85c0npFlASs42Du_Ma-gu6H8mwl-o3f7SWcG-xn4sFyp0UcOEg5kChl2UeaOv1iX9nm1vQTf192g3ZvTv044iGzLYLkJrd1REVpLCg04T4VuDA9ejPDduZ3ze548rCK8I6efeUkDWDXzKFGNG9YlnLN1cj11THmYJ7zjX8YUDcmcOHEaB-gR-eQE0MTRsHvgUWQP234CfG1CQIA90186XzTL-zax-HNlnoBzYFragfbYp2SP_hpEy1otZsWpI_vEI0xRuwEG5WZzJlQAfUyXHkxUTRNLyRR-s0C8JrmNRWmABYf6QVr1dWOTok4ykpnoZOXpYw596f6g-ymFv21IT8TZiVQ7vVlX0XxlJRe2s_fPe_IqnFVnzHS_GVacl61eUr92rGUG3f-B_Q==');
INSERT INTO "revisions" VALUES('app',2,'sealed:gAAAAABrLrLcwok535Y_CKXuxURGQKIx4DCkSB7DIFZMtKm4yIu-GrOYUL1JL3SZyn6tt1ukthaSXnDGuejKAQRktWwicxZkFRmN4ZB_cL-GRBcrr8HAzhm0TmnL-hhzqmba5W2wZNv0DmOHP0zrqtvtWFLn81UewVJEKswrrQQ2K37MPBzQ_VfX0-8YC_mLce-6vDFAeGFsl2M9_i4dsf6cbXSDxA8rM82LpHtTg5mACCZvlB2-cEHNO9GpRP55lIi6NS2X9CkPPMKW6PeN6oran2Zl28IklhdnxqJ-mtVbAppBgCgs4UFu7CWB2BgKpIcqT08JYH5CZRCcPCwi1zyAQ1eDNg3mssGc8CqvsL9QXAlHbYbj26dpapKGO1Lu0hrhE6iZZhgHSe-naEC6wZNlLUbwbkg0FtXgDf0oaHh9GFBZaTVyvFLi_SNjrxfnQEW3fxFHH2QGLvjAm-86JS18hYcHfZCqacEbjbq83P10FC_8VJidtxJadD8PDLaIgKto4BKMoG-snG4jeRF6xuSlZSjOmncaDsBBLrSDReIdGsGN2YDxt2QGo_pq-ppWxcuKVmHBcduuNPNOiYEC2asJHAtje8flZw3ZDjEHi8fBMETG0xoMV0YGX3Jpr9ydQLb1DRTZDE80e9KKObH0q5hbZb6PWqJcLdqn-3Xwi33ov6VgHVJ4DoER4YjH7_ENp0bqG3TLWxxIXP3i1W3efrut7KrVwiBDHz05ks32SxGm6hdFmfuDVs33eyCS7ZPGqFwxkhHKOVhE5ClInZkilBdvwRGLnMtKR-ZX1wELU0C-SjJ_Jst5nF7BlfjMqOD2WNGi1jrXFrEun6aBh0fW7Yku_pYZXao3SBI_16UC5Fz-tsxswhLjiymC-6SqvE_hO_5Qik5UY8jPwzXFiDhMpcLXRWiPQUNN-ejFY5-6EdQ9SARfLLgbVu_GkJkeuGR4MJ0RHfnhgfZX7ut7G-ERZEO5RW10DZo-1cWNwf28Ej0e8U3crM3wLqv3_K7ZqZ8yXkImPYk-j8YTTweraMhhrDHa3ZBdKfuLSOzQDmcpnNFH6pw7JTrVl_l6fLTkFAjyAykMA7L8ZNYu-lrPyGuhf6QTzoI9dEcBl7p8Lwq0QVqXZdfMlEdfG66XRu3-CuAGy99MujY_eTgg_r85dsQ77xuWnykueKbm2fKTN50sQX7hUWhC4xzHCt-_kHOy6v0nXdouQbKVfpf_YIIgXT4vQvbERJj7YVzOoxCgtBQKAzs6E7AioL2GCJ0E1CIZY7ZcsU1YKFb4XYXEzqOPYVD0ixignPX8o8zx_GqSETrPNfnoHcrXxqQFsLEHnEdXwlFT0uFfPgye4hACCLTOyljiQPMO51kDUicOV1dgl60V3vHnw393LhTvsHVL1P19BgIOFnEFzpEaW09Rt7V-vlgDeqJn34fcpqDZfxzxC9uHlHAnnWT88qjKDCdc3PfcTfL2PQyxW2QspeeuDrPmvOZM2zHoVQxdRBhGx3mUv3yi7h8oGFSedtQf4eOjOIAjdviAkrs9vMzhi3jseij94Qa7q3m74lMciCTXwQ-CUiQr-5hpp_7Pew1n36UDWDIV34fVOCIDvTWdlTE3JRCoDbBnUHRDoIOUj71yLI-zjKUAb6I0EgIQhOxcTG6cqKiUzqMS8fApNWYomeq6AW8W-c93wxSk9dtCGe4zkKzfMIJRXayw82gikjCG4Mq8XXAFbS0k35MSBya7waHpciGkaiU7CdrN5yr2n6dtXnfMmNlgtm7VzydAiMThFERSQ-rXIEYajJxwooWN9NmVGYw33YmUXtV_B5ckF0P5yTs3CthectwlcxH-BSsyRUKuGxYboffQ-WCFz0FfhTG9TmyylmzBDT8GRhPyFWHX3OdIhNwvmKpD8MwE_JYJbSGENLCzWAKkoBXsV8ZSttk7kc1DsiOmnUvrh3L-e2eiDSce9i3YOdPafFlVj1wfPp14cCwgM45KUxOck_ue5SPKHwQheI5MSFv9Xm5DkO4lCrDtJ-j_9sd2dWiChekpOeT5Hcl3hfSZm9J7v-Y9e6AHDuTQfNS7TI7IXDPe2cNl8wXLhSlr_oGlVL8H3eHKIEM4EnGGPhSza2p6Llje0Hophw01YVhLgdT-K5iDAu6W0PXowR0BWpsdBdVRseaugHTx3U5q84dc5VTi2yhkpIR8CJaMzFBeaDGORar_cPLSGe3JTrkZokVrCjKbdDtXoRmrrZtaglYO00tU44x9Yq7PUigzktwbvR-LFQTfy0ZvxybOOqeVlVR01x-1mP1JzaIyuFjDKlGqmdGJnnR8166Xp6u6g254-lMghN4JHGS_b755M4YnjIJ2yd7DMUC8q0qxPaXJVNE9E7LvVTpP18OR5QoahKIJVFr1IFVWRE7YjiCI_i5y20ZRYIb6q6iL48wfz90xAsuf9hWZjI-qSOCMRG2fA2GVtIpiOtLTexEShBILCek9Ti9RcfikGugav9lQsDC12g8_JgyOGcUnB-utFuPVAr4BG89zwJmqZztvnCRKEE6rEFm0s89gM_Vq-kD16hAq2R7ez67XwW08DJaXYnReYEDd3ReTS5wYO_bqbka9euMqPPxqsUovmb_XFNeezwcPJDS1NktCmfZG7If-z6G-6taxc3C7HPOyeDRuG7IfNCdRq7masNBwBK-peW5n5qHaYOhgDzjrI9pFjkIp4McfEb9l1XL7xFAZHqm7GIX9Ey4f7ELhFu0NN3bYrHB1CMMAKyn-PfoBLEf_7hkezn14fBc6IOkGTPVD9RjFB6_6er1gjLUdcLcDYjYEVqqiOqMXnTd4RpiQFLjlB5DjJZ17yodBDYRstM9lxCNnj79GNMd0aRotKmCVG6ili5WHvC0fKW7dndlOmezCK3wF2Gm4Vr0mDt_lT87cxqwx2jxdRAHeKcc6GnNW4o7yLpEyPgi-hJfny6Y20cP3KTjRDzV3mu7DXiuCcs6gxpTYgMAFycJmJoDoRGIoMwqLKwQshkEFVYJkqFLOcoptCUbKhQDrlxbrrEguiLXr5_PXyZ2Rs-PBTtgnziOQ6fJH7gZF57RFZVy7WHva--Ni0b3DyNliJyPOzN7gk3yR5iUTF1VuNulBZYzdQdFbhjtVkopb8BQ7rOIjZ34jt7Nj9aQ6P2xGTtXWyyVDkdEficSTuD2udiCPKpl_fc_NCz6zhlsLZplNdF0dPL2nkZ8hMkDwh5gVKvsoDWtBDSyf9LBgIPAxFJNXBBzLUwagvtzvLt0ctBDou2zeHLrgGSHCQ13zrOYhVrxybWvuVw-lXwuiDrUZeFbwbY_1lfCg-AESVinoG4K-pJHFAy9YNrdGQxeiMAnA-mPOCqbw5DxdyDh_Oe1II9MLLMFGrF_Afz9CNEPvbVpWJKvWKJ2EeatqDDSxVwhDYHzaKNzN-Ss8FJYIKfmtrl_Lga2l564RzmqSFtkjoJY1oGrmvVaPgDAT-ZgQdYg0eYY7GMp2bPoCh3IF7L3gKT-kBEJnyJOiZ-8K8EdfJwFbA8wthUnSsn52ivrDGOK78YJPGz2Aw0DvefRrArK8HlLvb9LCyjqZq-tQoKUlXDCP9GAPumDC4c3VG-jCUxItGM1priJ_4u1jsjWuG1TplZLOwBoJLlEX5EmYOhvv9npB3BruGdq8bc8sm8wAZzOc9WEhitVef4CCoOyoEDRGtF9tKl6iJMQZ-B7SdOhB61p8tw49m4GEnd0IK1biUrNTep6nuPbEhLlcHxZJM0koyu6oXj4JUa89XVdIvdWSw0yYXTbPAzvaHpsd1JixpfWyG6KqoP-6Sz5Be_gF4NetQvUfN0I5ArkAsdi9klGmzsua4d8vB0O0FTEvh3o3lFrayGEC4RGIpizAbUI_lgyaaSlhBMgjqpJtdsngcfljixlcsP6Rt0mesiU1f5hwU-AW7nN0NIk4huBHalkVp5V3ZU-e47-3mbxCoMYRz7IrH5SXhnXptZjXAdA97LTXC1-YZ4AE2H5MEGvXA57W5Gh1MUoctzijbYZr936irfb65N9qwLgxVO3kH6PwgmWG-hwF6LZLTwbsAR77bWWEOljWy_hWTPk1kv9bRxIWUYMJJcW8tHUYR2sjBgbNcjscY5zyYXJm1xvqfRNRWSNYfi0IUPIuCtsaPkKHJSk0q9qmzz2dEEEldi7_Sj6RHMV1d6qr2Xo7dP4Ddok59ILenCElUyi-QoJBqyOeDuMw53VLhwdciy0zaCaJeOdhQMSMRi3ZOpLU2P9BANYlD99Ga6EjNbaDOC5pWpq8DHYJ4E1GhFoxyamtQiS4ADe6PX3droqvi_hlNkOshiACOW8fXN0MU8M4VXYtaW-xnOgGeXArNobsBsjjQYEckvnA4d2eT9ZYKvQNkEDASpbCe6FRuAWOaYMsuAF8cp0HbsgjfzqLLTfrZ-ZiFwsNwgENrde0wzvejNwwlsoseiJr-FTBec2RKofwIIzshZ3-D9gn81ieL0ineHmKvsqGsgWGDU60AcixoWVblQ3VKHdryqKL5EyYwoRjsQ-FlmC-l9bkWrRTEkfS0plqprnX1pmlC9hmfiTwSlE-dCm8Ql7BEWBckwMSZDxKfZzy174X5hGU6D8PCxHzPBTs5mCb5OO8W5Wmn4zp_M14NQVPZYmcqQBKz4-YJWPH9QCKfU56-GhhfuFODYSUVoZGF1CMvbgV59Gc-Ldps0dAtaKzJK_5bFOiRVBvAH-0zTNWBF6s9R4PYLnrJ1KUgj5ZFl4W-X-udlenI6A3L0DXGJX-kz0NZ1yqM5iaSoan1sd1cT3pz3EdK5vL4wB16DycgGAXSlV0IpInj-nC25b8Ybr7S_0M5GLUO4ct-Nk-uJLRni9ioQCImNDPWUdbQ4ldJwk4MimG_BEfayCEb-EQbjhth8Kuctpq5vKrCeiELykYW36WKq-X6OB6WLh36GOYItPTzwusX6zH2kKauPTgfAZ2tPBU-D5Taj3F1IjiysRXKSpDiFc5T6xgrJCewuPTXwYSGsww8surhfWYeSsF1Rmi5Za5Gf8ISPiyS7z1D1D6gc0VqOjzUE78b9YQcqB0ENMK7d3UZN5ThSZ_RXxfOgztYa5GJG8iKCe9MqevLL4F_6MwO1zRrE30qejz0Crs2YBvQ1Ot8ZvKLSI5cgTAfh1dsz3SzSt_dKWHCS2OScIWGWSq0JGn0_4ws7UjKyOETWUO4ziM0m0JFeZVoxt3_V-64shK3VTRYH4NwvXfPaVOgHxLsxNB1n0Nuyx_2p7jJQexwbF4IxwHgeQLSEywARWu6FEugyxFlcG9bxesMDAHTaYcz16hdQOGqWAFqKlHHW_SHtTp7GN5ATbmRu95MCCPE3fMg41YfMVKHYXRT7ARvejxYUNNjMl4Bug5_RWAg9eP323fiw1IasYWg_anU3syX1kbwc9rwkHmhGTc3EgcLQIehrw9VpY5OxF3OuaKYE48ahZOSMZvUhhOVBcC9ZxV3HRE-4zyM3umzwTCzNd7Rp0uG3pqTkm9lQPdjyKKQviS88-ylROemNimvr-Be65P_HpgEwDTtZ1vm9VMQcUdV7yddvISuqN0z2oNyYuaNcU2hY0kJRxxuI2XJJy-kj3iGzT1VVfxR8FgdRI2_GczWM4rs8jK1_cCblbLz-_D4RLY2JeVUC4B_1W9A9WIrNkvEkwtlGZjXYZdzFsTcz3tXYROzax72jxbCnm8i9NV8qeKGp6qwjLh3fY7xLUZrtxwmbUfawD45OPAHXSVXWuFkBeLW8j-ZdnZ_loTaL7LKgaaD6xdhsn37J23QUSIj3RU-M4wMOaO2NGMVSexmvTNJRpvGBg5-3XPKzjxAoIDzfhW84TNbcCGObNgiSKLXeDmTSXxPEA2x-fpSQWYjP8xI_27d72oNln7w7bhtgxKpmrJDUUM_oV24xGFlo6aPO5813K7pVSYW2mCcX7cerRzVsuMP6h41ZWbwlblbNj3Qaojwe5_66UN70JP768ECjDONzk820g0QW0K12fxPWAD1rsDDwXtD9jpKU9uhCp9FTT6MwjWhrB4zQSYr3KRAUIGAHKAUay3O1Lyngfa5zt2CLpJjmn5I_Obxyq6qm3OFHVwArayN8OwGb3BIKAGSRgs6T9xm7EHFklxmi3Zv0gCByCJFCgBRtL5lcMYQLxs5eO6PdFlYGxxQXPRxurMfBa1yop4FvqsHwg2YTy0e9IAHm7uNTnKBlmGks_jr2d9x6VNx8lCK2ptO4V1F5PHuABb7pB1pS3VmuLNZwoWAtSGmWlRsucxxtllnpq6AwSujMmFkL2_Rcapp0FT57H6vvj0w4McjrRW6GqyTqOeVu-dhxRekCio99fxtB60d1ENYR4IhciCIE5K8cRtKHp4vVU6g3A8FyKOmV7L_bL_tMxcWP2wW_9gNmclN5iMyiAnUg6Jba5klx4RDjP9SfLLQizoQ_A4-svEUhQOLofai-BpcGgeg2K-5JaOlAirUJnwjFMixm_pcTsPkMbHBjVnhrDRsUT2uLC-AFTJsojDUMqzONQkXOM7Vbu9gkNlpYpxV4HghdwKB4Qv');
CREATE TABLE runs (
	stack TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (stack, number)
);
INSERT INTO "runs" VALUES('ghost',1,'{"number":1,"kind":"apply","revision":1,"started":1700000000.1149151,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000000.1721876,"verdict":{"ending":"failed","text":"apply failed: create failed on late: no answer","failures":[{"resource":"late","step":"create","cause":"no answer","node":null,"within":null}]}}');
INSERT INTO "runs" VALUES('ghost',2,'{"number":2,"kind":"destroy","revision":2,"started":1700000000.1857307,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000000.203995,"verdict":{"ending":"succeeded","text":"destroy succeeded","failures":[]}}');
INSERT INTO "runs" VALUES('farm',1,'{"number":1,"kind":"apply","revision":1,"started":1700000000.2354105,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000000.2560387,"verdict":{"ending":"succeeded","text":"apply succeeded","failures":[]}}');
INSERT INTO "runs" VALUES('farm/pools',1,'{"number":1,"kind":"annex","revision":0,"started":1700000000.2354105,"only":null,"consent":null,"allow_data_loss":true,"ended":1700000000.2354105,"verdict":{"ending":"succeeded","text":"it is open","failures":[]}}');
INSERT INTO "runs" VALUES('ha',1,'{"number":1,"kind":"apply","revision":1,"started":1700000001.3511853,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000002.0898352,"verdict":{"ending":"succeeded","text":"apply succeeded","failures":[]}}');
INSERT INTO "runs" VALUES('ha/services',1,'{"number":1,"kind":"annex","revision":0,"started":1700000001.39268,"only":null,"consent":null,"allow_data_loss":true,"ended":1700000001.39268,"verdict":{"ending":"succeeded","text":"it is open","failures":[]}}');
INSERT INTO "runs" VALUES('app',1,'{"number":1,"kind":"apply","revision":1,"started":1700000002.30036,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000002.3802838,"verdict":{"ending":"succeeded","text":"apply succeeded","failures":[]}}');
INSERT INTO "runs" VALUES('app',2,'{"number":2,"kind":"apply","revision":2,"started":1700000002.426805,"only":null,"consent":null,"allow_data_loss":false,"ended":null,"verdict":null}');
CREATE TABLE samples (
	stack TEXT NOT NULL, 
	name TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (stack, name, at)
);
CREATE TABLE scopes (
	type TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (type, scope)
);
INSERT INTO "scopes" VALUES('Frozen::Box','{"region": "one"}',1.70000000015203213692e+09);
INSERT INTO "scopes" VALUES('Trueup::Pool','{}',1.70000000024266266821e+09);
INSERT INTO "scopes" VALUES('Trueup::Service','{"folder": "/", "machine": "82613688e259", "user": "1000"}',1.7000000013631074428e+09);
INSERT INTO "scopes" VALUES('Trueup::Service::Instance','{"folder": "/", "machine": "82613688e259", "user": "1000"}',1.70000000140515828131e+09);
INSERT INTO "scopes" VALUES('Trueup::Command','{"folder": "/", "machine": "82613688e259", "user": "1000"}',1.70000000231725263591e+09);
INSERT INTO "scopes" VALUES('Trueup::Group','{}',1.70000000236634230617e+09);
CREATE TABLE services (
	uid TEXT NOT NULL, 
	stack TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT, 
	PRIMARY KEY (uid)
);
INSERT INTO "services" VALUES('a6427974d6c04944883979517ffaa5a7','ha/services',22,'{"uid":"a6427974d6c04944883979517ffaa5a7","stack":"ha","name":"db","spec":{"nodes":[{"name":"n1","host":null,"host_key":null,"fence":null},{"name":"n2","host":null,"host_key":null,"fence":null}],"resources":[{"name":"disk","start":null,"stop":null,"status":null,"restart":0,"optional":false,"standby":false,"shared":false,"provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\"","timeout":null},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3","restart":0,"optional":false,"standby":false,"shared":false,"provision":null,"provisioned":null,"unprovision":null,"timeout":null}],"topology":"failover","target":null,"placement":"order","env":{},"every":5.0,"check_timeout":30.0,"settle":3.0,"restart_window":300.0,"lost_after":15.0},"scope":{"machine":"82613688e259","user":"1000","folder":"/"},"variables":{"TRUEUP_UID":"a6427974d6c04944883979517ffaa5a7","TRUEUP_ID":"a6427974-d6c0-4944-8839-79517ffaa5a7"},"secrets":[],"timeout":600.0,"instances":{"n1":{"node":{"name":"n1","host":null,"host_key":null,"fence":null},"resources":[{"name":"disk","start":null,"stop":null,"status":null,"restart":0,"optional":false,"standby":false,"shared":false,"provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\"","timeout":null},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3","restart":0,"optional":false,"standby":false,"shared":false,"provision":null,"provisioned":null,"unprovision":null,"timeout":null}],"env":{},"service_name":"db","serial":6,"task":{"act":"stop","part":"web","leader":false,"witnesses":[]},"thorough":false,"awaited":false,"ordered_at":1700000002.1516142,"confirm_by":null,"recheck":false,"sight":{"trouble":null,"silent":false,"up":{"web":"no"},"provisioned":{"disk":"yes"},"up_doubts":{},"provisioned_doubts":{}},"answered":true,"parts":{"disk":{"made":true}},"last_start":1700000001.7033682,"armed":false,"fenced":false,"strikes":[],"setbacks":{}},"n2":{"node":{"name":"n2","host":null,"host_key":null,"fence":null},"resources":[{"name":"disk","start":null,"stop":null,"status":null,"restart":0,"optional":false,"standby":false,"shared":false,"provision":"touch \"$WORLD/disk-$TRUEUP_NODE\"","provisioned":"test -e \"$WORLD/disk-$TRUEUP_NODE\" || exit 3","unprovision":"rm -f \"$WORLD/disk-$TRUEUP_NODE\"","timeout":null},{"name":"web","start":"while [ -e \"$WORLD/hold\" ]; do touch \"$WORLD/held-web\"; sleep 0.05; done; touch \"$WORLD/up-$TRUEUP_NODE\"","stop":"rm -f \"$WORLD/up-$TRUEUP_NODE\"","status":"test -e \"$WORLD/up-$TRUEUP_NODE\" || exit 3","restart":0,"optional":false,"standby":false,"shared":false,"provision":null,"provisioned":null,"unprovision":null,"timeout":null}],"env":{},"service_name":"db","serial":5,"task":{"act":"start","part":"web","leader":true,"witnesses":[]},"thorough":false,"awaited":true,"ordered_at":1700000002.22644,"confirm_by":null,"recheck":false,"sight":{"trouble":null,"silent":false,"up":{"web":"no"},"provisioned":{"disk":"yes"},"up_doubts":{},"provisioned_doubts":{}},"answered":true,"parts":{"disk":{"made":true},"web":{"live":true,"raised":true,"begun":true}},"last_start":1700000002.22644,"armed":false,"fenced":false,"strikes":[],"setbacks":{}}},"holders":["n2"],"wish":"up","frozen":false,"proven":true,"applied":true,"orchestrations":[{"number":1,"kind":"provision","started":1700000001.39268,"attempt":1700000001387,"renews":true,"to":[],"origin":[],"bounce":[],"surveyed":true,"tried":[],"warnings":[],"ended":1700000001.9129376,"verdict":{"ending":"succeeded","text":"provision succeeded","failures":[]}},{"number":2,"kind":"switch","started":1700000002.1071422,"attempt":null,"renews":false,"to":["n2"],"origin":["n1"],"bounce":[],"surveyed":true,"tried":["n1 stop web","n2 start web"],"warnings":[],"ended":null,"verdict":null}],"waits":[],"waiting_since":null,"next_attempt":null}');
CREATE TABLE sightings (
	object TEXT NOT NULL, 
	place TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	first DOUBLE NOT NULL, 
	last DOUBLE NOT NULL, 
	count BIGINT NOT NULL, 
	doomed DOUBLE NOT NULL, 
	PRIMARY KEY (object)
);
CREATE TABLE sign_ins (
	digest TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE stacks (
	name TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "stacks" VALUES('ghost',7,'{"name":"ghost","revision":2,"good_revision":0,"run":{"number":2,"kind":"destroy","revision":2,"started":1700000000.1857307,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000000.203995,"verdict":{"ending":"succeeded","text":"destroy succeeded","failures":[]}},"round":2,"generation":2,"secrets":[],"output_expressions":{},"outputs":{},"hidden_outputs":[],"forgotten":[],"paused":false,"heals":{}}');
INSERT INTO "stacks" VALUES('farm',5,'{"name":"farm","revision":1,"good_revision":1,"run":{"number":1,"kind":"apply","revision":1,"started":1700000000.2354105,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000000.2560387,"verdict":{"ending":"succeeded","text":"apply succeeded","failures":[]}},"round":1,"generation":1,"secrets":[],"output_expressions":{"first":{"$call":"get_resource","args":["builders"]}},"outputs":{"first":"060fb5c3-5559-430c-a56b-a9a21629d19b"},"hidden_outputs":[],"forgotten":[],"paused":false,"heals":{}}');
INSERT INTO "stacks" VALUES('farm/pools',10,'{"name":"farm/pools","revision":0,"good_revision":0,"run":{"number":1,"kind":"annex","revision":0,"started":1700000000.2354105,"only":null,"consent":null,"allow_data_loss":true,"ended":1700000000.2354105,"verdict":{"ending":"succeeded","text":"it is open","failures":[]}},"round":1,"generation":0,"secrets":[],"output_expressions":{},"outputs":{},"hidden_outputs":[],"forgotten":[],"paused":false,"heals":{}}');
INSERT INTO "stacks" VALUES('ha',7,'{"name":"ha","revision":1,"good_revision":1,"run":{"number":1,"kind":"apply","revision":1,"started":1700000001.3511853,"only":null,"consent":null,"allow_data_loss":false,"ended":1700000002.0898352,"verdict":{"ending":"succeeded","text":"apply succeeded","failures":[]}},"round":1,"generation":1,"secrets":[],"output_expressions":{"first":{"$call":"get_resource","args":["db"]}},"outputs":{"first":"a6427974-d6c0-4944-8839-79517ffaa5a7"},"hidden_outputs":[],"forgotten":[],"paused":false,"heals":{}}');
INSERT INTO "stacks" VALUES('ha/services',23,'{"name":"ha/services","revision":0,"good_revision":0,"run":{"number":1,"kind":"annex","revision":0,"started":1700000001.39268,"only":null,"consent":null,"allow_data_loss":true,"ended":1700000001.39268,"verdict":{"ending":"succeeded","text":"it is open","failures":[]}},"round":1,"generation":0,"secrets":[],"output_expressions":{},"outputs":{},"hidden_outputs":[],"forgotten":[],"paused":false,"heals":{}}');
INSERT INTO "stacks" VALUES('app',27,'sealed:gAAAAABrLrLcqW_4uvJq7WfCIs9aVsr5M7DoObZMdA7ULYHtMqBygkIY-KLY6R2GhsxPkNIb-n8ezOEjzkmi6AGZ2PFrR492hvMnhUcxP70tn50HPpMVGbxe_UqVO4IxHUOXGzP2Ixeg5pSN0lfUvJBCxsqFHPQWfw9wqseAsl_WjpIrmGYqUVwEgLg572cov3HF3kmAUir4pL9munuvbkPVptJK8IjX8JlVDmNaq1WjqMNk2LBGWhuVNH-4bLOTIiPHyOta6isPI3WUGTt7hu5DPSX6gjnsDABSxb1_C0M97LQ7h6U5-KhiQpyZvoAD8ZpQn5C5VfPwfXNlorUHWIpSFFLuA2rNYMMzfMf8WnA7kB2oBQ2hi1fNP6RGia-dz5tFzZURSn1un42_pt-ylMDaK5vjbla4GedbjUd34zeB2rekZVPyS3S-sVUYh-6c9gw2hvl1Q8Yykw8e0BdwryACf0kvcTRoqACEjVES7OQrhynANoO0PwxK4axm4RXbOm2Ax9Ibu95pg7l5qG2mqdtBvB1WWw7DBCNEiejXmFLauKOSixAAfV3ba8esd-u-KbTneNuf7zSvDhSSAE-RYWGSk0nddKiBKeBbqL4OsEyFsqPGDw_m4kM=');
CREATE TABLE tallies (
	series TEXT NOT NULL, 
	value DOUBLE NOT NULL, 
	PRIMARY KEY (series)
);
CREATE TABLE tickets (
	id BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	wish TEXT NOT NULL, 
	sandbox TEXT NOT NULL, 
	"key" TEXT, 
	expires DOUBLE, 
	since DOUBLE NOT NULL, 
	seq BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	owner TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "tickets" VALUES(1,'lent','["x"]','','job-0',NULL,1.70000000031089568142e+09,6,'{"id":1,"tags":["x"],"key":"job-0","owner":"ci","state":"lent","taken":1700000000.2604115,"since":1700000000.3108957,"machine":1,"machine_name":"builders_00000001_20231114_221320","address":"farm/builders.0","data":"eyJpZCI6ICJib3gtMiJ9Cg==","attributes":{"id":"box-2"}}','ci');
INSERT INTO "tickets" VALUES(2,'lent','["x"]','','job-1',NULL,1.70000000131321740148e+09,7,'{"id":2,"tags":["x"],"key":"job-1","owner":"ci","state":"lent","taken":1700000000.2649665,"since":1700000001.3132174,"machine":2,"machine_name":"builders_00000002_20231114_221320","address":"farm/builders.1","data":"eyJpZCI6ICJib3gtNCJ9Cg==","attributes":{"id":"box-4"}}','ci');
INSERT INTO "tickets" VALUES(3,'waiting','["x"]','','job-2',NULL,1.70000000026642441751e+09,3,'{"id":3,"tags":["x"],"key":"job-2","owner":"ci","taken":1700000000.2664244,"since":1700000000.2664244}','ci');
INSERT INTO "tickets" VALUES(4,'waiting','["x"]','','job-3',NULL,1.70000000026739645007e+09,4,'{"id":4,"tags":["x"],"key":"job-3","owner":"ci","taken":1700000000.2673965,"since":1700000000.2673965}','ci');
CREATE INDEX resources_by_change ON resources (stack, seq);
CREATE INDEX incarnations_by_change ON incarnations (stack, seq);
CREATE INDEX incarnations_by_name ON incarnations (stack, name, phase);
CREATE INDEX incarnations_by_phase ON incarnations (stack, phase, notable, since);
CREATE INDEX claims_by_holder ON claims (holder);
CREATE INDEX events_by_stack ON events (stack, id);
CREATE INDEX leases_by_stack ON leases (stack);
CREATE INDEX endings_by_digest ON endings (digest);
CREATE INDEX endings_by_marker ON endings (marker);
CREATE INDEX machines_by_offer ON machines (state, sandbox, offer, id);
CREATE INDEX machines_by_change ON machines (stack, seq);
CREATE INDEX machines_by_state ON machines (stack, state);
CREATE INDEX counters_by_machine ON counters (machine);
CREATE INDEX tickets_by_owner ON tickets (owner, id);
CREATE INDEX tickets_by_age ON tickets (state, since);
CREATE INDEX tickets_by_expiry ON tickets (expires);
CREATE UNIQUE INDEX tickets_by_key ON tickets ("key");
CREATE INDEX tickets_by_wish ON tickets (state, wish, id);
CREATE INDEX tickets_by_change ON tickets (seq);
CREATE UNIQUE INDEX api_keys_by_digest ON api_keys (digest);
CREATE INDEX replies_by_age ON replies (at);
CREATE INDEX notices_by_due ON notices (due);
CREATE INDEX services_by_change ON services (stack, seq);
COMMIT;
