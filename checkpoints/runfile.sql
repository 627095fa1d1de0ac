-- The tables that any workflow needs. LangGraph adds `checkpoints` and `writes`.

create table run (
    key text primary key,
    value text not null  -- JSON
);

-- One row for each committed tick. A ledger may add columns.
create table ticks (
    tick integer primary key,
    digest text not null,
    decisions integer not null,  -- a running total of turns
    cpu_seconds real,
    path text                    -- JSON: for each node that ran, its name, actor, start and seconds
);

create table events (
    tick integer not null,
    number integer not null,
    kind text not null,
    data text not null,           -- JSON
    primary key (tick, number)
) without rowid;
create index failed_turns on events (tick) where kind = 'turn_failed';

-- The nodes that the unfinished tick has visited. They become its `path`.
create table visits (tick integer not null, node text not null, actor text, began real not null, seconds real not null);

-- Where in the unfinished tick each agent has taken its turn, so that a second turn is told from a node that runs again.
create table turn_places (agent text primary key, place text not null);

create table approvals (
    tick integer not null,
    kind text not null,
    subject text not null,
    question text not null,  -- JSON
    decision text,           -- JSON; null while it waits
    inherited integer not null default 0,  -- whether it was given in the run that this one was forked from
    primary key (tick, kind, subject)
);

create table trace (
    tick integer not null,
    actor text not null,     -- a cohort, or an agent that takes its turn alone
    role text not null,
    decider text not null,   -- rule or model
    route text,              -- for a model's seat, who took the turn
    turns integer not null,
    calls integer not null,  -- those that came to the gateway
    failure text,
    shapes text not null,    -- JSON: each distinct sequence of tools and outcomes, and who made it
    record blob not null,    -- one line of JSON, gzipped
    primary key (tick, actor)
);

-- One row for each attempt to ask a model.
create table model_calls (
    id integer primary key,
    tick integer not null,
    agent text not null,
    role text not null,
    step integer not null,
    key text not null,       -- a hash of the request
    model text not null,
    outcome text not null,   -- sent, reply, error, or gave_up for the error that failed its turn
    cause text,
    waste text,              -- why a reply brought nothing: invalid or repeated
    scripted integer not null default 0,
    inherited integer not null default 0,  -- whether it was made, and paid for, by the run that this one was forked from
    input_tokens integer,
    cached_tokens integer,
    output_tokens integer,
    reasoning_tokens integer,
    cost_usd real,
    time real not null,
    seconds real,
    waited real,             -- seconds before the next attempt
    reply text,              -- JSON
    prompt blob not null     -- JSON, gzipped
);
create index model_calls_by_turn on model_calls (tick, agent, key);

-- The most that an attempt can cost. A budget counts this until there is a reply, and for good if none comes.
create table reservations (attempt integer primary key, tokens integer not null, cost_usd real);

-- A fork's copy of what its parent was told later. A row counts for nothing until the same thing is asked again.
create table spare_calls as select * from model_calls;
create index spare_calls_by_turn on spare_calls (tick, agent, key);
create table spare_approvals as select * from approvals;
create index spare_approvals_by_tick on spare_approvals (tick);

-- One row for each call to the outside world.
create table effects (
    tick integer not null,
    key text primary key,    -- what the other side is given to deduplicate by
    name text not null,
    arguments text not null, -- JSON
    state text not null,     -- intended, done, refused, skipped by a person, or new if it certainly did not arrive
    result text,             -- JSON
    attempts integer not null,
    inherited integer not null,  -- whether it was made by the run that this one was forked from
    time real not null,
    place text not null,     -- the step and the task that made it
    identity text not null unique
);
create index effects_by_tick on effects (tick);
create table spare_effects (tick, key primary key, name, arguments, state, result, attempts, inherited, time, place, identity);

-- What reviewers have written. Nothing here reaches an agent, the digest or an artifact.
create table notes (
    id integer primary key autoincrement,  -- never reused, so a stale page cannot delete a newer note
    tick integer not null,
    agent text,              -- null for a note on the whole tick
    text text not null,
    time real not null
);

create table incidents (
    id integer primary key,
    key text unique,
    tick integer not null,
    kind text not null,      -- fault, or what the runtime did: resume, retry, wait or backpressure
    point text not null,     -- a node, or another fault point
    detail text not null,
    time real not null,
    remedy text              -- for a fault, the kind of incident that should answer it
);
