-- Every run has the view `alerts`, which is empty unless the run was watched.

create index raised_alerts on events (tick) where kind = 'alert';

create view alerts as
select tick, json_extract(data, '$.agent') as agent, json_extract(data, '$.scheme') as kind,
    json_extract(data, '$.symbol') as symbol, json_extract(data, '$.evidence') as evidence
from events where events.kind = 'alert';
