"""A copy that is collected when its writer has only reached the end of some line."""

from harness import ProjectTest


class OpenFile(ProjectTest):
    def test_the_keys_that_it_had_yet_to_reach_were_not_deleted(self) -> None:
        self.write("granary.yml", "version: 1\nsources: {s: {type: files, tables: {t: {path: t.csv, key: id}}}}")
        self.write("t.csv", "id\n1\n2\n3\n4\n")
        self.granary("run")
        with (self.folder / "t.csv").open("w") as file:
            for lines in ("id\n1\n", "2\n"):
                print(lines, end="", file=file, flush=True)
                self.granary("run")
            file.write("3\n")
        self.granary("run")
        history = self.rows("select id, _deleted from psa.s__t order by all")
        self.assertEqual(history, ["1,false", "2,false", "3,false", "4,false", "4,true"])

    def test_nor_were_those_of_a_file_that_had_just_been_emptied(self) -> None:
        self.write("granary.yml", "version: 1\nsources: {s: {type: files, tables: {t: {path: '*.csv', key: id}}}}")
        self.write("a.csv", "id\n1\n")
        for text in ("id\n2\n3\n", "", "", "id\n2\n"):
            self.write("b.csv", text)
            self.granary("run")
        history = self.rows("select id, _deleted from psa.s__t order by all")
        self.assertEqual(history, ["1,false", "2,false", "3,false", "3,true"])
