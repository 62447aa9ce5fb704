"""A small project of files, and a server over it."""

from harness import ProjectTest
from serving import TOKEN, Server

PROJECT = """version: 1
{settings}
sources:
  crm:
    type: files
    every: {every}
    tables:
      people: {{path: people.csv, key: id}}
dimensions:
  dim_person: {{sql: person.sql, key: id, history: 2}}
{rest}
"""
NAMES = "select name from dw.dim_person where is_current and id is not null order by id"


class Served(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.save("people.csv", "id,name\n1,Ann\n2,Bo\n")
        self.save("person.sql", "select id, name from crm.people")
        self.declare()

    def declare(self, every: str = "1s", settings: str = "", rest: str = "") -> None:
        self.save("granary.yml", PROJECT.format(every=every, settings=settings, rest=rest))

    def serve(self, *arguments: str, token: str | None = TOKEN) -> Server:
        server = self.enterContext(Server(self.folder, *arguments, token=token))
        server.await_first_run()
        return server
