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
    remote text
);
CREATE TABLE public.fingerprints (
    project_id integer NOT NULL,
    commit_sha text NOT NULL,
    parent_sha text NOT NULL,
    authored bigint NOT NULL,
    paths text NOT NULL,
    blobs bigint,
    pairs bigint,
    lines bigint
);
CREATE TABLE public.links (
    project_id integer NOT NULL,
    old_sha text NOT NULL,
    new_sha text NOT NULL,
    kind text NOT NULL
);
CREATE TABLE public.observation_files (
    observation_id integer NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C"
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
    supersedes_id integer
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
ALTER TABLE ONLY public.anchors ALTER COLUMN id SET DEFAULT nextval('public.anchors_id_seq'::regclass);
ALTER TABLE ONLY public.observations ALTER COLUMN id SET DEFAULT nextval('public.observations_id_seq'::regclass);
ALTER TABLE ONLY public.projects ALTER COLUMN id SET DEFAULT nextval('public.projects_id_seq'::regclass);
ALTER TABLE ONLY public.sessions ALTER COLUMN id SET DEFAULT nextval('public.sessions_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0006');
INSERT INTO public.anchors VALUES (1, 1, '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 'committed', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', NULL);
INSERT INTO public.anchors VALUES (2, 1, '84ea69508912f1bc9d4864bdb44855f5', 'committed', '65acb45e3c3811144e645b35c7b426df1de19e35', '{"base":"9a93340eb2b5ad5d41fcc5a9cb28357b9166972a","branch":"oauth","clone":"c1a743532a4dede9df1f736efec15339","edits":{"auth.py":[[2999005974],[],[0]]},"email":"dev@example.com","millisecond":383,"position":2,"time":1798897035,"worktree":"main"}');
INSERT INTO public.anchors VALUES (3, 1, '25adf99d2d60e09b935d9f12e85ba0a4b8a536f5', 'committed', '25adf99d2d60e09b935d9f12e85ba0a4b8a536f5', NULL);
INSERT INTO public.anchors VALUES (4, 1, 'b6eaa13a91b52519979dab4c713ed7b9ef63ed13', 'committed', 'b6eaa13a91b52519979dab4c713ed7b9ef63ed13', NULL);
INSERT INTO public.anchors VALUES (5, 1, '653f2271cf874384cfc9312d0cd39ebb', 'ahead', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', '{"base":"9a93340eb2b5ad5d41fcc5a9cb28357b9166972a","branch":"spike","clone":"c1a743532a4dede9df1f736efec15339","edits":{},"email":"dev@example.com","millisecond":214,"position":8,"time":1798897037,"worktree":"main"}');
INSERT INTO public.clones VALUES ('c1a743532a4dede9df1f736efec15339', 1, 'daea7fa1c53304166d2898f2222c9605', '/home/dev/shop', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', NULL);
INSERT INTO public.fingerprints VALUES (1, '25adf99d2d60e09b935d9f12e85ba0a4b8a536f5', '65acb45e3c3811144e645b35c7b426df1de19e35', 1798897035, 'auth.py', 84862297387953669, 1544475906472978346, 2142369806449373721);
INSERT INTO public.fingerprints VALUES (1, '65acb45e3c3811144e645b35c7b426df1de19e35', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 1798897035, 'auth.py', 729212495466947727, 1473049898781632087, 65375414799577496);
INSERT INTO public.fingerprints VALUES (1, 'b6eaa13a91b52519979dab4c713ed7b9ef63ed13', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 1798897035, 'api.py', 866274556885789769, 2161227615358160090, 1404508675467363887);
INSERT INTO public.observation_files VALUES (2, 'cart.py');
INSERT INTO public.observation_files VALUES (4, 'auth.py');
INSERT INTO public.observations VALUES (1, 1, NULL, '18f6f752608c197786120bc6ffac', 'decision', '2027-01-02 13:37:14.3288+00', 'b2dce36470a83120', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'Prices are floats', NULL, NULL, '[]', '[]', '[]', '[]', 'main', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 1, NULL, NULL);
INSERT INTO public.observations VALUES (3, 1, NULL, '18f6f7528bd145515ecdc942a728', 'finding', '2027-01-02 13:37:15.077029+00', '6d59667eaa744366', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'Ask before deploying', NULL, NULL, '[]', '[]', '[]', '[]', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.observations VALUES (4, 1, 1, '18f6f7529f2629767f9c53eba547', 'finding', '2027-01-02 13:37:15.383524+00', '433ee5f300463105', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'Tokens expire after 15 minutes', NULL, NULL, '[]', '[]', '[]', '["auth.py"]', 'oauth', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 2, NULL, NULL);
INSERT INTO public.observations VALUES (5, 1, 1, '18f6f752b51181ff7e29996739bd', 'finding', '2027-01-02 13:37:15.76008+00', 'fa405e6638b97540', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'Refresh tokens rotate', NULL, NULL, '[]', '[]', '[]', '[]', 'oauth', '25adf99d2d60e09b935d9f12e85ba0a4b8a536f5', 3, NULL, NULL);
INSERT INTO public.observations VALUES (6, 1, NULL, '18f6f752cd19d53cea972800ee57', 'finding', '2027-01-02 13:37:16.162525+00', 'fff276b4597ab239', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'GraphQL is slower here', NULL, NULL, '[]', '[]', '[]', '[]', 'graphql', 'b6eaa13a91b52519979dab4c713ed7b9ef63ed13', 4, NULL, NULL);
INSERT INTO public.observations VALUES (8, 1, NULL, '18f6f7530bdad769babd8185f5ab', 'finding', '2027-01-02 13:37:17.214927+00', 'f8584f428e4bb96c', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'A spike without a commit', NULL, NULL, '[]', '[]', '[]', '[]', 'spike', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 5, NULL, NULL);
INSERT INTO public.observations VALUES (7, 1, NULL, '18f6f752e425d55357a1f1d9a90a', 'finding', '2027-01-02 13:37:16.54997+00', '534f2447cd956529', '4cceeac1d6347ff0245411fdfab21833', NULL, 'Dev <dev@example.com>', 'The staging server is shared', NULL, NULL, '[]', '[]', '[]', '[]', 'graphql', 'b6eaa13a91b52519979dab4c713ed7b9ef63ed13', 4, 1, NULL);
INSERT INTO public.observations VALUES (2, 1, 2, '18f6f7527761c0e73ff1797964da', 'decision', '2027-01-02 13:37:14.722805+00', 'f5443c0507426cde', '4cceeac1d6347ff0245411fdfab21833', 'claude', 'Dev <dev@example.com>', 'Prices are whole cents', NULL, 'Floats lost a cent. 价格 🙂', '["VAT is rounded per line"]', '["money"]', '["cart.py"]', '[]', 'main', '9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 1, NULL, 1);
INSERT INTO public.project_keys VALUES ('remote:5db30b59a74e78346e3e9130f2e53831', 1);
INSERT INTO public.project_keys VALUES ('root:9a93340eb2b5ad5d41fcc5a9cb28357b9166972a', 1);
INSERT INTO public.projects VALUES (1, 'shop', '54db35b78dcac683');
INSERT INTO public.search_index VALUES (1, ' price are float ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (2, ' price are whole cent ', ' float lose a cent 价 格 🙂 | vat is round per line | money | cart py ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (3, ' ask befor deploy ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (4, ' token expir after 15 minut ', ' auth py ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (5, ' refresh token rotat ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (6, ' graph ql is slower here | graphql ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (7, ' the stage server is share ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.search_index VALUES (8, ' a spike without a commit ', ' ', DEFAULT, DEFAULT);
INSERT INTO public.sessions VALUES (2, 1, 'first', 'claude', '2027-01-02 13:37:14.722805+00');
INSERT INTO public.sessions VALUES (1, 1, 'second', NULL, '2027-01-02 13:37:15.383524+00');
SELECT pg_catalog.setval('public.anchors_id_seq', 5, true);
SELECT pg_catalog.setval('public.observations_id_seq', 8, true);
SELECT pg_catalog.setval('public.projects_id_seq', 1, true);
SELECT pg_catalog.setval('public.sessions_id_seq', 2, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.anchors
    ADD CONSTRAINT anchors_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.clones
    ADD CONSTRAINT clones_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.fingerprints
    ADD CONSTRAINT fingerprints_pkey PRIMARY KEY (project_id, commit_sha, parent_sha);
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
CREATE INDEX ix_anchors_key ON public.anchors USING btree (project_id, key);
CREATE INDEX ix_observation_files_path ON public.observation_files USING btree (path, observation_id);
CREATE INDEX ix_observations_anchor ON public.observations USING btree (anchor_id, promotion_id);
CREATE INDEX ix_observations_branch ON public.observations USING btree (branch, project_id);
CREATE INDEX ix_observations_commit_sha ON public.observations USING btree (commit_sha, project_id);
CREATE INDEX ix_observations_newest ON public.observations USING btree (project_id, created_at, id, anchor_id, promotion_id);
CREATE INDEX ix_observations_session ON public.observations USING btree (session_id);
CREATE INDEX ix_observations_supersedes ON public.observations USING btree (supersedes_id) WHERE (supersedes_id IS NOT NULL);
CREATE INDEX ix_observations_type ON public.observations USING btree (project_id, type, created_at);
CREATE UNIQUE INDEX ix_observations_uid ON public.observations USING btree (project_id, uid);
CREATE INDEX ix_observations_work ON public.observations USING btree (project_id, branch, anchor_id, promotion_id, created_at);
CREATE INDEX search_index_document ON public.search_index USING gin (document) WITH (gin_pending_list_limit='512');
CREATE INDEX search_index_heading ON public.search_index USING gin (heading) WITH (gin_pending_list_limit='512');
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
