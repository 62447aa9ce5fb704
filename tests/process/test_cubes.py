"""Random cubes never change a report's answer, and the smallest that can give it is the one that is read.

Two projects share their data, and only one has cubes. CUBE_SEEDS=20 tries more seeds.
"""

import os
import random
import re
from dataclasses import dataclass

from harness import ProjectTest

PROJECT = """
version: 1
sources:
  s:
    type: files
    tables:
      shops: {path: ../shops.csv, key: id}
      sales: {path: ../sales.csv, key: id}
      stock: {path: ../stock.csv, key: id}
dimensions:
  dim_shop: {sql: select * from s.shops, key: id, history: {region: 2}}
  dim_date: {kind: date}
facts:
  sales:
    sql: select * from s.sales
    key: id
    time: day
    roles: {shop: {to: dim_shop, by: shop}, date: {to: dim_date, by: day}}
    measures:
      revenue: {sum: amount}
      lines: {count: amount}
      mean: {avg: amount}
      least: {min: amount}
      prices: {distinct: amount}
      typical: {ratio: [revenue, lines]}
      turns: {ratio: [revenue, held]}
  stock:
    sql: select * from s.stock
    key: id
    time: day
    roles: {shop: {to: dim_shop, by: shop}, date: {to: dim_date, by: day}}
    measures: {held: {last: amount}, most: {max: amount}}
"""

PARTS = {"typical": ["revenue", "lines"], "turns": ["revenue", "held"]}
FACTS = {"sales": {"revenue", "lines", "mean", "least", "prices"}, "stock": {"held", "most"}}
MEASURES = sorted({*PARTS, *FACTS["sales"], *FACTS["stock"]})
CONDITIONS = {
    "shop.region": ["shop.region = 'north'", "shop.region is null"],
    "shop.size": ["shop.size > 1", "shop.size = 99"],
    "date.year": ["date.year = 2023"],
    "date.month": ["date.month < 12"],
    "kind": ["kind is distinct from 'a'"],
}
ATTRIBUTES = list(CONDITIONS)
DAYS = ["2023-01-05", "2023-12-01", "2023-12-20", "2024-01-05", "2024-02-01", ""]


def parts_of(measures: list[str]) -> set[str]:
    return {part for measure in measures for part in PARTS.get(measure, [measure])}


@dataclass
class Question:
    measures: list[str]
    by: list[str]
    filtered: tuple[str, ...] = ()
    joiner: str = "and"

    def answers(self, asked: "Question", fact: str) -> bool:
        """Whether a cube of this question can stand in for the fact."""
        parts = parts_of(asked.measures) & FACTS[fact]
        dates = [name for name in asked.filtered if name.startswith("date.")]
        return (
            parts <= parts_of(self.measures)
            and {*asked.by, *asked.filtered} <= set(self.by)
            and (set(asked.by) == set(self.by) or not parts & {"mean", "prices"})
            and not ("held" in parts and asked.joiner == "or" and 0 < len(dates) < len(asked.filtered))
        )


class Cubes(ProjectTest):
    def write_data(self, chance: random.Random, rows: dict[str, dict[int, str]]) -> None:
        def pick(*values: object) -> str:
            return str(chance.choice(values))

        for table, lines in rows.items():
            for key in chance.sample(range(5), 3) if table == "shops" else chance.sample(range(40), 12):
                if table == "shops":
                    lines[key] = f"{key},{pick('north', 'south', '')},{pick(1, 2, 3)}"
                elif key in lines and chance.random() < 0.5:
                    del lines[key]
                else:
                    amount = pick("", 0, 1.5, -1.5, 7, 20)
                    lines[key] = f"{key},{pick('', *range(6))},{pick(*DAYS)},{pick('a', 'b', '')},{amount}"
            header = "id,region,size" if table == "shops" else "id,shop,day,kind,amount"
            self.write(f"{table}.csv", "\n".join([header, *lines.values(), ""]))

    def compare(self, chance: random.Random, cubes: dict[str, Question], sizes: dict[str, int]) -> int:
        """Asks something near one of the cubes, and returns how many cubes were read."""
        near = chance.choice(list(cubes.values()))
        pool = near if chance.random() < 0.8 else Question(MEASURES, ATTRIBUTES)
        asked = Question(
            chance.sample(pool.measures, chance.randint(1, 3)),
            chance.sample(pool.by, chance.randint(0, len(pool.by))),
            tuple(chance.sample(pool.by, chance.randint(0, 2))),
            chance.choice(["and", "or"]),
        )
        call = ["report", "--format", "csv", "--measures", ",".join(asked.measures)]
        call += ["--by", ",".join(asked.by)] if asked.by else []
        where = f" {asked.joiner} ".join(chance.choice(CONDITIONS[name]) for name in asked.filtered)
        call += ["--where", where] if where else []
        with_cubes, plain = (self.granary(*call, "--project", project).stdout for project in ("cubes", "plain"))
        self.assertEqual(with_cubes, plain, call)
        read = set(re.findall(r'"mart"\."(\w+)"', self.granary(*call, "--project", "cubes", "--sql").stdout))
        smallest = set()
        for fact, own in FACTS.items():
            able = [name for name, cube in cubes.items() if cube.answers(asked, fact)]
            if able and parts_of(asked.measures) & own:
                smallest.add(min(able, key=sizes.__getitem__))
        self.assertEqual(read, smallest, call)
        return len(read)

    def try_seed(self, seed: int) -> None:
        chance = random.Random(seed)
        cubes = {
            f"cube{i}": Question(chance.sample(MEASURES, chance.randint(3, 8)), chance.sample(ATTRIBUTES, 2 + i))
            for i in range(4)
        }
        marts = "".join(f"  {name}: {{measures: {cube.measures}, by: {cube.by}}}\n" for name, cube in cubes.items())
        for project, text in (("plain", PROJECT), ("cubes", f"{PROJECT}marts:\n{marts}")):
            (self.folder / project).mkdir()
            self.write(f"{project}/granary.yml", text)
        rows: dict[str, dict[int, str]] = {"shops": {}, "sales": {}, "stock": {}}
        cubes_read = 0
        for clock in ("2023-06-01", "2023-12-10", "2024-01-20"):
            self.write_data(chance, rows)
            for project in ("plain", "cubes"):
                self.granary("run", "--project", project, "--now", clock)
            counts = ", ".join(f"(select count(*) from mart.{name})" for name in cubes)
            line = self.granary("query", f"select {counts}", "--project", "cubes", "--format", "csv").stdout
            sizes = dict(zip(cubes, map(int, line.splitlines()[-1].split(",")), strict=True))
            cubes_read += sum(self.compare(chance, cubes, sizes) for _ in range(10))
        self.granary("verify", "--project", "cubes")
        self.assertGreater(cubes_read, 5)

    def test_a_cube_gives_what_its_facts_would(self) -> None:
        for seed in range(int(os.environ.get("CUBE_SEEDS", "1"))):
            with self.subTest(seed=seed):
                self.setUp()
                self.try_seed(seed)
