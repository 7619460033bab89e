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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.ancestry (
    project_id integer NOT NULL,
    tip text NOT NULL,
    since bigint NOT NULL,
    committed bigint NOT NULL,
    graph text NOT NULL
);
CREATE TABLE public.anchors (
    id integer NOT NULL,
    project_id integer NOT NULL,
    key text NOT NULL,
    state text NOT NULL,
    commit_sha text,
    origin text
);
CREATE SEQUENCE public.anchors_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.anchors_id_seq OWNED BY public.anchors.id;
CREATE TABLE public.clones (
    id text NOT NULL,
    project_id integer NOT NULL,
    machine text NOT NULL,
    path text NOT NULL,
    root text,
    remote text,
    other_remotes json DEFAULT '[]'::json NOT NULL
);
CREATE TABLE public.fingerprints (
    project_id integer NOT NULL,
    commit_sha text NOT NULL,
    parent_sha text NOT NULL,
    authored bigint NOT NULL,
    paths text NOT NULL,
    blobs bigint,
    pairs bigint,
    lines bigint,
    sample text,
    author text,
    subject_hash bigint,
    change_id text,
    committed bigint
);
CREATE TABLE public.forgotten (
    uid text NOT NULL,
    session text,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.links (
    project_id integer NOT NULL,
    old_sha text NOT NULL,
    new_sha text NOT NULL,
    kind text NOT NULL,
    share integer,
    witness text
);
CREATE TABLE public.observation_files (
    observation_id integer NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone
);
CREATE TABLE public.observations (
    id integer NOT NULL,
    project_id integer NOT NULL,
    session_id integer,
    uid text,
    type text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    content_hash text NOT NULL,
    checkout text,
    agent text,
    author text,
    title text,
    subtitle text,
    narrative text,
    facts json DEFAULT '[]'::json NOT NULL,
    concepts json DEFAULT '[]'::json NOT NULL,
    files_read json DEFAULT '[]'::json NOT NULL,
    files_modified json DEFAULT '[]'::json NOT NULL,
    branch text,
    commit_sha text,
    anchor_id integer,
    promotion_id integer,
    supersedes_id integer,
    writer text,
    changed_at timestamp with time zone,
    edited_at timestamp with time zone,
    corrects json,
    lines_written integer
);
CREATE SEQUENCE public.observations_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.observations_id_seq OWNED BY public.observations.id;
CREATE TABLE public.project_keys (
    key text NOT NULL,
    project_id integer NOT NULL
);
CREATE TABLE public.projects (
    id integer NOT NULL,
    name text NOT NULL,
    stamp text DEFAULT ''::text NOT NULL
);
CREATE SEQUENCE public.projects_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.projects_id_seq OWNED BY public.projects.id;
CREATE TABLE public.search_backlog (
    id integer NOT NULL
);
CREATE TABLE public.search_index (
    rowid integer NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    heading tsvector GENERATED ALWAYS AS (array_to_tsvector(array_remove(string_to_array(title, ' '::text), ''::text))) STORED,
    document tsvector GENERATED ALWAYS AS (array_to_tsvector(array_remove(string_to_array((title || body), ' '::text), ''::text))) STORED
);
CREATE TABLE public.search_vectors (
    id integer NOT NULL,
    vectors bytea NOT NULL
);
CREATE TABLE public.sessions (
    id integer NOT NULL,
    project_id integer NOT NULL,
    name text NOT NULL,
    agent text,
    started_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.sessions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sessions_id_seq OWNED BY public.sessions.id;
CREATE TABLE public.shared_files (
    project_id integer NOT NULL,
    remote text NOT NULL,
    writer text NOT NULL,
    object_id text NOT NULL,
    path text NOT NULL,
    source text,
    commits json NOT NULL,
    promoted json NOT NULL,
    lines json NOT NULL
);
ALTER TABLE ONLY public.anchors ALTER COLUMN id SET DEFAULT nextval('public.anchors_id_seq'::regclass);
ALTER TABLE ONLY public.observations ALTER COLUMN id SET DEFAULT nextval('public.observations_id_seq'::regclass);
ALTER TABLE ONLY public.projects ALTER COLUMN id SET DEFAULT nextval('public.projects_id_seq'::regclass);
ALTER TABLE ONLY public.sessions ALTER COLUMN id SET DEFAULT nextval('public.sessions_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0007');
INSERT INTO public.ancestry VALUES (1, '00000000b3e4632a5e399f3a8d306b265d665acc', 4611686018427387904, 0, '0163e11dd73e 7f8545169fef
4f5d82e5e9c3 aa3d3f455af3
7f8545169fef
86b04a3e271c aa3d3f455af3
aa3d3f455af3 7f8545169fef
e524a2af2745 7f8545169fef');
INSERT INTO public.anchors VALUES (1, 1, '7f8545169fefa7db28fd698214dd29bda085e063', 'committed', '7f8545169fefa7db28fd698214dd29bda085e063', NULL);
INSERT INTO public.anchors VALUES (2, 1, '3647455aa9304c66fcd80b9aeba062b5', 'committed', 'aa3d3f455af3467fd653327aed0093c23713703c', '{"base":"7f8545169fefa7db28fd698214dd29bda085e063","branch":"oauth","clone":"a5d7b84a84c063e5ad8e9e9a1964bc77","created":1799079840816,"edits":{"auth.py":[[38583836,64720581,79055580,309087513,467271986,687267078,798693663,837676103,914368606,1099372744,1189797073,1486629257,1609690512,1701543311,1826435492,1941011018,1960623699,2338659491,2349390010,2426543020,2483640141,2597511039,2646547302,2789160399,2833563133,2945022436,2986314940,3063040165,3206808718,3247798323,3338189866,3357750296,3510109529,3633203570,3756232043,3809372123,3937938416,3990220777,4212123692,4234292277],[],[0]]},"email":"dev@example.com","millisecond":416,"name":"Dev","position":2,"refs":"db3e9e1565fc","time":1799079841,"worktree":"main"}');
INSERT INTO public.anchors VALUES (3, 1, '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', 'committed', '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', NULL);
INSERT INTO public.anchors VALUES (4, 1, 'e524a2af2745249feb59947867aa9683dc68c7e5', 'committed', 'e524a2af2745249feb59947867aa9683dc68c7e5', NULL);
INSERT INTO public.anchors VALUES (5, 1, 'fd2bbd6d6ee9ab28a53cf7df8c6c3a38', 'ahead', '7f8545169fefa7db28fd698214dd29bda085e063', '{"base":"7f8545169fefa7db28fd698214dd29bda085e063","branch":"spike","clone":"a5d7b84a84c063e5ad8e9e9a1964bc77","created":1799079840816,"edits":{"cart.py":[[893446342],[2090693831],[778870688]]},"email":"dev@example.com","millisecond":30,"name":"Dev","position":8,"refs":"9144f2a115db","time":1799079842,"worktree":"main"}');
INSERT INTO public.anchors VALUES (6, 1, 'everywhere', 'everywhere', NULL, NULL);
INSERT INTO public.clones VALUES ('a5d7b84a84c063e5ad8e9e9a1964bc77', 1, '55792d27b9657888255da370d3795609', '/home/dev/shop', '7f8545169fefa7db28fd698214dd29bda085e063', NULL, '[]');
INSERT INTO public.fingerprints VALUES (1, '0163e11dd73e23dd9659610bea59fa66a9b876f3', '7f8545169fefa7db28fd698214dd29bda085e063', 1799079842, 'auth.py', 120013651898855177, 2039636176847954453, 997561709066707390, '00000000,802e71ab,AMK9UQeveUgOGTVjGZvMtiPZQDoktIQjJTRmoCvv7pIsgiqLMvTf0zWZG8o8L1fhQp4rXEXz70VLKGd3UjNWNlOztLVU3nCsW4UaHVzo3gRwqEned8WNx3keBfV9tUkUmcvs650cxnyepijyq/2OaayQSnCy5r8otAuZsrWLezG9vdWZwoxLp8Xhj77KuuUP25d65tz6vv/poRhk7szcfQ==,,,A/dSgQSalpgGX6JoCkEeqgtPwBkMN3mzDLn8zg+LJWYTWi/rF9bQUxrsY8AbWpLQHB7oXR2Bp9khbE1pKNoBQi+3xVsxV1ADMdnVfjLrDNY2L+mpOd3NBjs/i9g+sAkfQf/YuEaHYRJIK1+2Sbc5iUsZhh5LlwNjTtr9kFLAMR5Wa33/WLD1zV/dMdRkXR99aoaXT23rU1ZwUwBic52mDnTwYhd1S3YGdnmvrnb3KtN750iifJ/xCH1GLjyAy9DGg3eME4PlMnqEiPZjiR9XyI3bsrea/gM7nZPHIqe5WKWuDxSOsLubB7HTUPi0f354tr6U4b2r+Xa+F6WjvnJFNg==,', 'Dev <dev@example.com>', 2686439304, NULL, 1799079842);
INSERT INTO public.fingerprints VALUES (1, '4f5d82e5e9c3933ea13f422f7d78048f1e6e6196', 'aa3d3f455af3467fd653327aed0093c23713703c', 1799079841, 'auth.py', 1655830920020602239, 1313747237271325483, 20402674155033767, '902a291b,802e71ab,GZvMtg==,wwypJA==,AMK9UQ==,F9bQUw==,vnJFNtkIJBjnJw/e', 'Dev <dev@example.com>', 1547137253, NULL, 1799079841);
INSERT INTO public.fingerprints VALUES (1, '7f8545169fefa7db28fd698214dd29bda085e063', '', 1799079840, '', NULL, NULL, NULL, NULL, 'Dev <dev@example.com>', 1237288269, NULL, 1799079840);
INSERT INTO public.fingerprints VALUES (1, '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', 'aa3d3f455af3467fd653327aed0093c23713703c', 1799079841, 'auth.py', 1655830920020602239, 1313747237271325483, 20402674155033767, '902a291b,802e71ab,GZvMtg==,wwypJA==,AMK9UQ==,F9bQUw==,vnJFNtkIJBjnJw/e', 'Dev <dev@example.com>', 807753530, NULL, 1799079841);
INSERT INTO public.fingerprints VALUES (1, 'aa3d3f455af3467fd653327aed0093c23713703c', '7f8545169fefa7db28fd698214dd29bda085e063', 1799079841, 'auth.py', 770025741091946889, 725888939576628970, 977159034911673623, '00000000,902a291b,AMK9UQeveUgOGTVjI9lAOiS0hCMlNGagK+/ukiyCKosy9N/TNZkbyjwvV+FCnitcRfPvRUsoZ3dSM1Y2U7O0tVTecKxbhRodXOjeBHCoSd53xY3HeR4F9X21SRSZy+zrnRzGfJ6mKPKr/Y5prJBKcLLmvyi0C5mytYt7Mb291ZnCjEunwwypJMXhj77KuuUP25d65tz6vv/poRhk7szcfQ==,,,A/dSgQSalpgGX6JoCkEeqgtPwBkMN3mzDLn8zg+LJWYTWi/rGuxjwBtaktAdgafZIWxNaSjaAUIvt8VbMVdQAzHZ1X4y6wzWNi/pqTndzQY7P4vYPrAJH0H/2LhGh2ESSCtftkm3OYlLGYYeS5cDY07a/ZBSwDEeVmt9/1iw9c1f3THUZF0ffWqGl09t61NWc52mDnTwYhd1S3YGdnmvrnb3KtN750iifJ/xCH1GLjyAy9DGg3eME4PlMnqEiPZjiR9XyI3bsreO6Wsfmv4DO52TxyKnuVilrg8UjrC7mwex01D4s4lCr7R/fni2vpThvav5dr4XpaO+ckU2wbmkdw==,', 'Dev <dev@example.com>', 2213367315, NULL, 1799079841);
INSERT INTO public.fingerprints VALUES (1, 'e524a2af2745249feb59947867aa9683dc68c7e5', '7f8545169fefa7db28fd698214dd29bda085e063', 1799079841, 'api.py', 2280299186609581432, 588044448341942960, 1727390731486071886, '00000000,c3062dc5,AjgLQwVVz1obIzoCHE7+GyqYzVwt9QlFMA5pwTdjrdhAZJ1ORwlZV1ryOdNdn/3Ka0nOjWwkCpRyUv/MdT871YIqa7iFR6+hi5wnk5KHFtKbMVr5nFye4KCxdFCkGjixqQc4e65q/GKzkZzmuifQzcSWrHDNIOBb17ZExtltzPTeAAjt5YAmROtbrnbsNmpv8kCfN/UtWy78mxcF,,,A/dSgQSalpgHEIIiCkEeqgxJsfcNrlugE1ov6xWlLcwa7GPAHYGn2R78HhkfG/ROIWxNaSJ73f4oxQR8KNoBQiki7isvt8VbMM5yEDndzQY6cKuSPbi3eD6wCR9AsPjyRp8OT0d45BhIr0m9Sbc5iU7a/ZBSBVccUsAxHlZrff9YsPXNX90x1GRdH31l26cuaoaXT23rU1ZznaYOdPBiF3duCMB6GM2ofUYuPILMzPeD5TJ6hIj2Y4UE0B2IchV1kHljGZGeiU6ax7qbmv4DO52TxyKmQHl8p6eTK6e5WKWtGUqprg8UjrHTUPi09daStRI8xba+lOG+ckU2v6zlRw==,', 'Dev <dev@example.com>', 1712308061, NULL, 1799079841);
INSERT INTO public.links VALUES (1, '4f5d82e5e9c3933ea13f422f7d78048f1e6e6196', '0163e11dd73e23dd9659610bea59fa66a9b876f3', 'squash', NULL, NULL);
INSERT INTO public.links VALUES (1, '4f5d82e5e9c3933ea13f422f7d78048f1e6e6196', '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', 'squash', NULL, NULL);
INSERT INTO public.links VALUES (1, '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', '0163e11dd73e23dd9659610bea59fa66a9b876f3', 'squash', NULL, NULL);
INSERT INTO public.links VALUES (1, '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', '4f5d82e5e9c3933ea13f422f7d78048f1e6e6196', 'amend', NULL, NULL);
INSERT INTO public.links VALUES (1, 'aa3d3f455af3467fd653327aed0093c23713703c', '0163e11dd73e23dd9659610bea59fa66a9b876f3', 'squash', NULL, NULL);
INSERT INTO public.observation_files VALUES (2, 'cart.py', '2027-01-04 16:24:01.372747+00');
INSERT INTO public.observation_files VALUES (4, 'auth.py', '2027-01-04 16:24:01.416686+00');
INSERT INTO public.observation_files VALUES (8, 'cart.py', '2027-01-04 16:24:02.030613+00');
INSERT INTO public.observations VALUES (1, 1, NULL, '18f79d95679cf117b0d7f73686e2', 'decision', '2027-01-04 16:24:01.086715+00', 'b2dce36470a83120', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'Prices are floats', NULL, NULL, '[]', '[]', '[]', '[]', 'main', '7f8545169fefa7db28fd698214dd29bda085e063', 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (3, 1, NULL, '18f79d95756f2c6f4492029ec284', 'rule', '2027-01-04 16:24:01.403234+00', '1a3719dd9c7a693c', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'Ask before deploying', NULL, NULL, '[]', '[]', '[]', '[]', 'main', '7f8545169fefa7db28fd698214dd29bda085e063', 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (4, 1, 1, '18f79d957a9ee68d3d1b19bb3a1f', 'finding', '2027-01-04 16:24:01.416686+00', '433ee5f300463105', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'Tokens expire after 15 minutes', NULL, NULL, '[]', '[]', '[]', '["auth.py"]', 'oauth', '7f8545169fefa7db28fd698214dd29bda085e063', 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (5, 1, NULL, '18f79d958a4ac720671e0189d5e4', 'finding', '2027-01-04 16:24:01.694666+00', 'f94f2b724639b4d4', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'Refresh tokens rotate', NULL, NULL, '[]', '[]', '[]', '[]', 'oauth', '86b04a3e271c8d8c0d93d6bc1d1bfc75a671b778', 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (6, 1, NULL, '18f79d9595007cd094a93d3a9910', 'finding', '2027-01-04 16:24:01.920491+00', 'fff276b4597ab239', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'GraphQL is slower here', NULL, NULL, '[]', '[]', '[]', '[]', 'graphql', 'e524a2af2745249feb59947867aa9683dc68c7e5', 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (8, 1, NULL, '18f79d959d8738b6674566abc0c3', 'finding', '2027-01-04 16:24:02.030613+00', 'f8584f428e4bb96c', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'A spike without a commit', NULL, NULL, '[]', '[]', '[]', '["cart.py"]', 'spike', '7f8545169fefa7db28fd698214dd29bda085e063', 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (7, 1, NULL, '18f79d9598332c886ad5f231b553', 'finding', '2027-01-04 16:24:01.975678+00', '534f2447cd956529', '62e2657021ba4d978814ae440d2dbe41', NULL, 'Dev <dev@example.com>', 'The staging server is shared', NULL, NULL, '[]', '[]', '[]', '[]', 'graphql', 'e524a2af2745249feb59947867aa9683dc68c7e5', 4, 6, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (2, 1, 2, '18f79d957480f2a313b4f39c9ce2', 'decision', '2027-01-04 16:24:01.372747+00', 'f5443c0507426cde', '62e2657021ba4d978814ae440d2dbe41', 'claude', 'Dev <dev@example.com>', 'Prices are whole cents', NULL, 'Floats lost a cent. 价格 🙂', '["VAT is rounded per line"]', '["money"]', '["cart.py"]', '[]', 'main', '7f8545169fefa7db28fd698214dd29bda085e063', 1, NULL, 1, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.projects VALUES (1, 'shop', '7220b60e0f151741');
INSERT INTO public.search_index VALUES (1, ' price ar float ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (2, ' price ar whole cent ', ' float lose a cent 价 格 🙂 | vat is round per line | money | cart py |b7e00a19 ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (3, ' ask befor deploy ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (4, ' token expir after 15 minut ', ' auth py |2db7463a ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (5, ' refresh token rotat ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (6, ' graph ql is slower here | graphql ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (7, ' the stage server is share ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (8, ' a spike without a commit ', ' cart py |b7e00a19 ', DEFAULT, DEFAULT);
INSERT INTO public.sessions VALUES (2, 1, 'first', 'claude', '2027-01-04 16:24:01.372747+00');
INSERT INTO public.sessions VALUES (1, 1, 'second', NULL, '2027-01-04 16:24:01.416686+00');
SELECT pg_catalog.setval('public.anchors_id_seq', 6, true);
SELECT pg_catalog.setval('public.observations_id_seq', 8, true);
SELECT pg_catalog.setval('public.projects_id_seq', 1, true);
SELECT pg_catalog.setval('public.sessions_id_seq', 2, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.ancestry
    ADD CONSTRAINT ancestry_pkey PRIMARY KEY (project_id, tip, since);
ALTER TABLE ONLY public.anchors
    ADD CONSTRAINT anchors_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.clones
    ADD CONSTRAINT clones_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.fingerprints
    ADD CONSTRAINT fingerprints_pkey PRIMARY KEY (project_id, commit_sha, parent_sha);
ALTER TABLE ONLY public.forgotten
    ADD CONSTRAINT forgotten_pkey PRIMARY KEY (uid);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (project_id, old_sha, new_sha);
ALTER TABLE ONLY public.observation_files
    ADD CONSTRAINT observation_files_pkey PRIMARY KEY (observation_id, path);
ALTER TABLE ONLY public.observations
    ADD CONSTRAINT observations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.project_keys
    ADD CONSTRAINT project_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_name_key UNIQUE (name);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.search_backlog
    ADD CONSTRAINT search_backlog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.search_index
    ADD CONSTRAINT search_index_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY public.search_vectors
    ADD CONSTRAINT search_vectors_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_project_id_name_key UNIQUE (project_id, name);
ALTER TABLE ONLY public.shared_files
    ADD CONSTRAINT shared_files_pkey PRIMARY KEY (project_id, remote, writer, object_id);
CREATE INDEX ix_ancestry_newest ON public.ancestry USING btree (project_id, since, committed);
CREATE INDEX ix_anchors_key ON public.anchors USING btree (project_id, key);
CREATE INDEX ix_forgotten_session ON public.forgotten USING btree (session);
CREATE INDEX ix_observation_files_path ON public.observation_files USING btree (path, created_at, observation_id);
CREATE INDEX ix_observations_anchor ON public.observations USING btree (anchor_id, promotion_id);
CREATE INDEX ix_observations_branch ON public.observations USING btree (branch, project_id);
CREATE INDEX ix_observations_commit_sha ON public.observations USING btree (commit_sha, project_id);
CREATE INDEX ix_observations_corrects ON public.observations USING btree (id) WHERE (corrects IS NOT NULL);
CREATE INDEX ix_observations_newest ON public.observations USING btree (project_id, created_at, id, anchor_id, promotion_id);
CREATE INDEX ix_observations_session ON public.observations USING btree (session_id);
CREATE INDEX ix_observations_supersedes ON public.observations USING btree (supersedes_id) WHERE (supersedes_id IS NOT NULL);
CREATE INDEX ix_observations_type ON public.observations USING btree (project_id, type, created_at);
CREATE UNIQUE INDEX ix_observations_uid ON public.observations USING btree (project_id, uid);
CREATE INDEX ix_observations_work ON public.observations USING btree (project_id, branch, anchor_id, promotion_id, created_at);
CREATE INDEX search_index_document ON public.search_index USING gin (document) WITH (gin_pending_list_limit='512');
CREATE INDEX search_index_heading ON public.search_index USING gin (heading) WITH (gin_pending_list_limit='512');
ALTER TABLE ONLY public.ancestry
    ADD CONSTRAINT ancestry_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.anchors
    ADD CONSTRAINT anchors_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.clones
    ADD CONSTRAINT clones_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.fingerprints
    ADD CONSTRAINT fingerprints_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.observation_files
    ADD CONSTRAINT observation_files_observation_id_fkey FOREIGN KEY (observation_id) REFERENCES public.observations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.observations
    ADD CONSTRAINT observations_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.observations
    ADD CONSTRAINT observations_session_id_fkey FOREIGN KEY (session_id) REFERENCES public.sessions(id);
ALTER TABLE ONLY public.project_keys
    ADD CONSTRAINT project_keys_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.search_index
    ADD CONSTRAINT search_index_rowid_fkey FOREIGN KEY (rowid) REFERENCES public.observations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.search_vectors
    ADD CONSTRAINT search_vectors_id_fkey FOREIGN KEY (id) REFERENCES public.observations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.shared_files
    ADD CONSTRAINT shared_files_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
