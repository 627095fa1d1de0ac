-- The market's ledger. Tables hold integer money (10,000 to the currency unit); views show currency and names.

create table assets (id integer primary key, symbol text not null, price integer not null);
create table days (tick integer primary key, date text not null);  -- empty unless an asset follows real history
create table cohorts (id integer primary key, name text not null, role text not null, agents integer not null);
create table agents (id integer primary key, name text not null, cohort integer not null);

alter table ticks add last_order integer;  -- this and the next are running totals
alter table ticks add last_trade integer;
alter table ticks add inputs text;         -- JSON: the cancels, shocks, limits and memory that came with the orders

create table order_rows (
    id integer primary key,       -- in order of arrival
    tick integer not null,
    agent integer not null,
    slot integer not null,
    asset integer not null,
    side integer not null,
    requested integer not null,
    price integer not null,
    type integer not null,
    expires integer not null,
    quantity integer not null,
    reason integer not null,
    remaining integer not null,
    status integer not null
);

create table trade_rows (
    id integer primary key,
    tick integer not null,
    asset integer not null,
    price integer not null,
    quantity integer not null,
    buyer integer not null,
    seller integer not null,
    taker_side integer not null,
    taker_order integer not null,
    maker_order integer not null
);

-- `bars` and `marks` start at tick 0, the opening state.
create table bars (
    tick integer not null,
    asset integer not null,
    close integer not null,
    bid integer not null,
    ask integer not null,
    volume integer not null,
    depth integer not null,
    value integer not null,
    primary key (tick, asset)
) without rowid;

-- The best levels at the close of each tick, as JSON lists of [price, shares].
create table books (
    tick integer not null,
    asset integer not null,
    bids text not null,
    asks text not null,
    primary key (tick, asset)
) without rowid;

create table marks (
    tick integer not null,
    cohort integer not null,
    equity integer not null,
    realised integer not null,
    unrealised integer not null,
    fees integer not null,
    primary key (tick, cohort)
) without rowid;

create table snapshots (tick integer primary key, state blob not null);

create view prices as
select tick, symbol, close / 1e4 as close, nullif(bid, 0) / 1e4 as bid, nullif(ask, 0) / 1e4 as ask,
    volume, depth, value / 1e4 as value
from bars join assets on assets.id = asset
where tick > 0;

create view orders as
select o.id as order_id, tick, name as agent, symbol, iif(side = 1, 'buy', 'sell') as side,
    iif(quantity = 0, requested, quantity) as quantity, o.price / 1e4 as price,
    case status when 0 then 'open' when 1 then 'filled' when 2 then 'cancelled' when 3 then 'expired'
        when 4 then 'rejected' end as status,
    case type when 0 then 'limit' when 1 then 'ioc' when 2 then 'market' when 3 then 'forced' end as type,
    requested, quantity - remaining as filled,
    case reason when 1 then 'order_size' when 2 then 'price_collar' when 3 then 'position' when 4 then 'leverage'
        when 5 then 'drawdown' when 6 then 'negative_equity' when 7 then 'not_approved'
        when 8 then 'queue_full' when 9 then 'contained' end as reason,
    slot
from order_rows as o cross join agents on agents.id = o.agent cross join assets on assets.id = asset;

create view trades as
select t.id as trade_id, tick, symbol, t.price / 1e4 as price, quantity, b.name as buyer, s.name as seller,
    iif(taker_side = 1, 'buy', 'sell') as taker_side, taker_order, maker_order
from trade_rows as t cross join assets on assets.id = asset
    cross join agents as b on b.id = t.buyer cross join agents as s on s.id = t.seller;
