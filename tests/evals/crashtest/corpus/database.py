import sqlite3

from shop import chain

db = sqlite3.connect("shop.db")
db.execute("create table if not exists payments (id integer primary key autoincrement, key text unique, cents int)")


def build(statement):
    def pay(state):
        with db:
            db.execute(statement)

    return chain(pay=pay)


faulty = build("insert into payments (cents) values (500)")
repaired = build("insert or replace into payments (key, cents) values ('order-7', 500)")
