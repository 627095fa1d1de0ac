-- The tables that any workflow needs. LangGraph adds `checkpoints` and `writes`.

create table run (
    key text primary key,
    value text not null  -- JSON
);

create table approvals (
    tick integer not null,
    kind text not null,
    subject text not null,
    question text not null,  -- JSON
    decision text,           -- JSON; null while it waits
    primary key (tick, kind, subject)
);

create table trace (
    tick integer not null,
    actor text not null,     -- a cohort, or an agent that takes its turn alone
    turns integer not null,
    failure text,
    record blob not null,    -- one line of JSON, gzipped
    primary key (tick, actor)
);

create table incidents (
    id integer primary key,
    key text unique,
    tick integer not null,
    kind text not null,
    detail text not null,
    time real not null
);
