-- pg_dump of a schema that commit 5054a8c wrote.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA ctxmode;
CREATE TEXT SEARCH DICTIONARY ctxmode.stem (
    TEMPLATE = pg_catalog.snowball,
    language = 'english' );
CREATE TEXT SEARCH CONFIGURATION ctxmode.stemmed (
    PARSER = pg_catalog."default" );
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR asciiword WITH ctxmode.stem;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR word WITH ctxmode.stem;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR numword WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR email WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR url WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR host WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR sfloat WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR version WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR hword_numpart WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR hword_part WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR hword_asciipart WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR numhword WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR asciihword WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR hword WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR url_path WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR file WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR "float" WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR "int" WITH simple;
ALTER TEXT SEARCH CONFIGURATION ctxmode.stemmed
    ADD MAPPING FOR uint WITH simple;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE ctxmode.items (
    id bigint NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    data text NOT NULL,
    space text NOT NULL,
    owner text NOT NULL,
    session text NOT NULL,
    uid text NOT NULL,
    created_at double precision NOT NULL
);
ALTER TABLE ctxmode.items ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME ctxmode.items_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE ctxmode.marks (
    name text NOT NULL,
    value text NOT NULL,
    set_at double precision NOT NULL
);
CREATE TABLE ctxmode.versions (
    version integer NOT NULL
);
CREATE TABLE ctxmode.words (
    item bigint NOT NULL,
    vector tsvector NOT NULL
);
INSERT INTO ctxmode.items OVERRIDING SYSTEM VALUE VALUES (1, 'note', 'The cart is None after logout
cause: The session was cleared
fix: Guard it
error: AttributeError: ''NoneType'' object has no attribute ''total''
files: cart.py
tags: café', '{"summary":"The cart is None after logout","root_cause":"The session was cleared","fix":"Guard it","files_touched":["cart.py"],"error_signature":"AttributeError: ''NoneType'' object has no attribute ''total''","tags":["café"]}', '/home/dev/project', '', 'chat-1', '01220d58cf42ee972a0240fdcadbc755', 1798203501.648556);
INSERT INTO ctxmode.items OVERRIDING SYSTEM VALUE VALUES (2, 'entity', 'Ann (person)
likes tea', '{"name":"Ann","entityType":"person","observations":["likes tea"]}', '', '', '', 'a3018dd6-074e-4a1a-a399-703374c2f56a', 1798203501.659561);
INSERT INTO ctxmode.items OVERRIDING SYSTEM VALUE VALUES (3, 'entity', 'Shop (system)', '{"name":"Shop","entityType":"system","observations":[]}', '', '', '', 'e2d9be10-2455-4c52-ac51-57251271b4b3', 1798203501.6597688);
INSERT INTO ctxmode.items OVERRIDING SYSTEM VALUE VALUES (4, 'relation', 'Ann owns Shop', '{"from":"Ann","to":"Shop","relationType":"owns"}', '', '', '', 'ffceab67-a0d6-4ab6-a05b-f5b60919e7a7', 1798203501.6618798);
INSERT INTO ctxmode.items OVERRIDING SYSTEM VALUE VALUES (5, 'message', 'How does OrderService retry?', '{"role":"user","entities":{"class":["OrderService"]}}', '/home/dev/project', '', 'chat-1', '0ea41198-d5ab-4ef7-a2eb-7e7dab0fd1a3', 1798203501.6656249);
INSERT INTO ctxmode.items OVERRIDING SYSTEM VALUE VALUES (6, 'fact', 'Prefers tabs', '{}', '', 'ann@example.com', '', '37650910-d61e-44cd-a9b7-74e62ad3ef2a', 1798203501.6678853);
INSERT INTO ctxmode.marks VALUES ('graphs', '"272e3367-611e-4cfb-a2fd-70b3b5831201"', 1798276521.2635455);
INSERT INTO ctxmode.marks VALUES ('token:2ff6324ff62e75fa27d2686dccb1f5e2ee396d5ab531f3e2837fadd70f600f46', '["2ff6324f", "ann@example.com", 1798276522.5878837, null]', 1798276522.597952);
INSERT INTO ctxmode.marks VALUES ('has tokens', 'true', 1798276522.599619);
INSERT INTO ctxmode.versions VALUES (1);
INSERT INTO ctxmode.words VALUES (1, '''_2b1537541bfe5706aca8'' ''_bfcf7d8689ddb5e94fb8'' ''after'':5 ''attribut'':21,28 ''attributeerror'':16 ''cafe'':27 ''cart'':2,24 ''caus'':7 ''clear'':11 ''error'':15,29 ''file'':23 ''fix'':12 ''guard'':13 ''has'':19 ''is'':3 ''it'':14 ''logout'':6 ''no'':20 ''none'':4,30 ''nonetyp'':17 ''object'':18 ''py'':25 ''session'':9 ''tag'':26 ''the'':1,8 ''total'':22 ''type'':31 ''was'':10');
INSERT INTO ctxmode.words VALUES (2, '''_640fb233c51362a0ab1c'' ''_a08ebdde3e8644509da3'' ''ann'':1 ''like'':3 ''person'':2 ''tea'':4');
INSERT INTO ctxmode.words VALUES (3, '''_640fb233c51362a0ab1c'' ''_a08ebdde3e8644509da3'' ''shop'':1 ''system'':2');
INSERT INTO ctxmode.words VALUES (4, '''_5fca4909f0f113fc9f34'' ''_629dea6a5a46c09f5425'' ''ann'':1 ''own'':2 ''shop'':3');
INSERT INTO ctxmode.words VALUES (5, '''_0fae5d7452b1f2952602'' ''_99e6a285a8acbde56870'' ''doe'':2 ''how'':1 ''order'':5 ''orderservic'':3 ''retri'':4 ''servic'':6');
INSERT INTO ctxmode.words VALUES (6, '''_9c15d28474122014b3d1'' ''_c00aceefe1904a243cc9'' ''prefer'':1 ''tab'':2');
SELECT pg_catalog.setval('ctxmode.items_id_seq', 6, true);
ALTER TABLE ONLY ctxmode.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ctxmode.items
    ADD CONSTRAINT items_uid_kind_owner_space_key UNIQUE (uid, kind, owner, space);
ALTER TABLE ONLY ctxmode.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY ctxmode.versions
    ADD CONSTRAINT versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY ctxmode.words
    ADD CONSTRAINT words_pkey PRIMARY KEY (item);
CREATE INDEX items_by_time ON ctxmode.items USING btree (kind, owner, space, created_at, id);
CREATE INDEX items_in_order ON ctxmode.items USING btree (space, owner, id);
CREATE INDEX words_by_word ON ctxmode.words USING gin (vector) WITH (gin_pending_list_limit='256');
ALTER TABLE ONLY ctxmode.words
    ADD CONSTRAINT words_item_fkey FOREIGN KEY (item) REFERENCES ctxmode.items(id) ON DELETE CASCADE;
