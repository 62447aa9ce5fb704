"""Workbooks: some written by openpyxl, and some as raw XML for what only other programs write."""

import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import openpyxl
from harness import ProjectTest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


class Workbooks(ProjectTest):
    def project(self, table: str = "") -> None:
        self.write(
            "granary.yml", f"version: 1\nsources:\n  s: {{type: files, tables: {{t: {{path: t.xlsx, {table}}}}}}}"
        )

    def save(self, rows: Sequence[Sequence[object]], formats: Sequence[str] = (), mac: bool = False) -> None:
        """The formats are those of column B, from row 2."""
        book = openpyxl.Workbook()
        if mac:
            book.epoch = CALENDAR_MAC_1904
        for row in rows:
            book.worksheets[0].append(row)
        for number, code in enumerate(formats, 2):
            book.worksheets[0].cell(number, 2).number_format = code
        book.save(self.folder / "t.xlsx")

    def save_xml(self, rows: str, strings: str = "", prologue: str = "", calculation: str = "") -> None:
        def relations(**targets: str) -> str:
            items = (f'<Relationship Id="{k}" Type="{RELATIONS}/{k}" Target="{v}"/>' for k, v in targets.items())
            return f"<Relationships>{''.join(items)}</Relationships>"

        sheets = '<x:sheets><x:sheet name="A" r:id="worksheet"/></x:sheets>'
        members = {
            "data/one.xml": f"{prologue}<worksheet><sheetData>{rows}</sheetData></worksheet>",
            "_rels/.rels": relations(officeDocument="/xl/book.xml"),
            "xl/book.xml": f'<x:workbook xmlns:x="x" xmlns:r="r">{sheets}{calculation}</x:workbook>',
            "xl/_rels/book.xml.rels": relations(
                worksheet="../data/one.xml", sharedStrings="strings.xml", styles="s.xml"
            ),
            "xl/s.xml": '<styleSheet><cellXfs><xf/><xf numFmtId="34"/></cellXfs></styleSheet>',
            "xl/Strings.xml": f"<sst>{strings}</sst>",
        }
        with zipfile.ZipFile(self.folder / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
            for name, text in members.items():
                book.writestr(name, text)

    def collect(self, table: str = "key: id", columns: str = "*") -> list[str]:
        self.project(table)
        self.granary("run")
        return self.rows(f"select {columns} from s.t order by id")

    def assert_breaks(self, message: str, table: str = "") -> None:
        self.project(table)
        done = self.granary("run", status=1)
        self.assertIn(message, done.stdout + done.stderr)

    def test_cells_keep_their_types_in_both_date_systems(self) -> None:
        header = ["id", "day", "moment", "clock", "span", "yes", "price", "code"]
        row = [1, date(2024, 3, 1), datetime(2024, 3, 1, 9, 15, 0, 500000), time(9, 15), timedelta(hours=36)]
        for mac in (False, True):
            with self.subTest(mac=mac):
                self.save([header, [*row, True, 19.99, "012"]], mac=mac)
                self.assertEqual(
                    self.collect(), ["1,2024-03-01,2024-03-01 09:15:00.5,09:15:00,36:00:00,true,19.99,012"]
                )
        types = " ".join(self.rows("select split_part(column_type, '(', 1) from (describe s.t)"))
        self.assertEqual(types, "BIGINT DATE TIMESTAMP VARCHAR VARCHAR BOOLEAN DECIMAL VARCHAR")

    def test_a_number_is_read_by_its_format(self) -> None:
        cases: list[tuple[float, str, str]] = [
            (0.1 + 0.7, "General", "0.8"),
            (1 / 3, "0.00", "0.333333333333333"),
            (-1.5e-7, "0.00E+00", "-0.00000015"),
            (1.2e18, "General", "1200000000000000000"),
            (1.5e300, "General", "1.5e300"),
            (0.125, "0%", "0.125"),
            (123, "00000", "00123"),
            (5, '0 "days"', "5"),
            (5, "[Red]#,##0\\ \\m;[Blue]0", "5"),
            (5, "_-* #,##0\\ [$SEK]_-", "5"),
            (45352, "mm-dd-yy", "2024-03-01"),
            (45352, "[$-409]mmmm;@", "2024-03-01"),
            (45352.5, "DD.MM.YYYY", "2024-03-01 12:00:00"),
            (45352.99999999999, "m/d/yy h:mm", "2024-03-02 00:00:00"),
            (0.5, "h:mm AM/PM", "12:00:00"),
            (1.25, "h:mm", "30:00:00"),
            (45352.5, "h:mm", "2024-03-01 12:00:00"),
            (90.5 / 86400, "mm:ss.00", "00:01:30.500"),
            (-1.5, "[hh]:mm", "-36:00:00"),
            (59, "yyyy-mm-dd", "1900-02-28"),
            (60, "yyyy-mm-dd", "1900-02-29"),
            (61, "yyyy-mm-dd", "1900-03-01"),
            (-1, "yyyy-mm-dd", "1899-12-29"),
            (2958465, "yyyy-mm-dd", "9999-12-31"),
            (20240301, "yyyy-mm-dd", "20240301"),
        ]
        self.save([["id", "v"], *([n, case[0]] for n, case in enumerate(cases))], [case[1] for case in cases])
        self.assertEqual(self.collect("key: id, columns: {v: text}", "v"), [case[2] for case in cases])

    def test_strings_and_formulas_as_other_programs_write_them(self) -> None:
        cells = [
            ('<c t="s"><v>2</v></c>', "東京 rich"),
            ('<c t="inlineStr"><is><r><t>in</t></r><r><t>line &amp;</t></r></is></c>', "inline &"),
            ('<c t="s"><v>3</v></c>', "A😀_x0041_ _xZZ _xD800_"),
            ('<c t="str"><f>A1</f><v>saved</v></c>', "saved"),
            ('<c t="str"><f>""</f><v></v></c>', "NULL"),
            ("<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>", "0.3"),
            ('<c t="b"><f>1=2</f><v>0</v></c>', "false"),
            ('<c t="d"><v>2024-03-01T09:00:00</v></c>', "2024-03-01T09:00:00"),
            ("<c><v>1234567890123456789</v></c>", "1234567890123456789"),
            ('<c s="1"><v>0.5</v></c>', "12:00:00"),
            ('<c s="1"><v>45352</v></c>', "2024-03-01"),
            ("<c><f>1-1</f><v>0</v></c>", "0"),
            ('<c s="7"/>', "NULL"),
        ]
        self.save_xml(
            '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
            + "".join(f"<row><c><v>{n}</v></c>{cell}</row>" for n, (cell, _) in enumerate(cells)),
            "<si><t>id</t></si><si><t>v</t></si>"
            '<si><r><t>東京</t></r><r><t xml:space="preserve"> rich</t></r><rPh><t>トウキョウ</t></rPh></si>'
            "<si><t>_x0041__xD83D__xDE00__x005F_x0041_ _xZZ _xD800_</t></si>",
        )
        self.assertEqual(self.collect(columns="coalesce(v, 'NULL')"), [text for _, text in cells])

    def test_gaps_titles_and_odd_headers(self) -> None:
        self.save([["Report"], [], [None, "id", "a", "a", 2024], [], [None, 1, None, "x", 5], [None, 2, *"bcd", "far"]])
        for settings in ("key: id", "key: id, skip: 1"):
            self.assertEqual(self.collect(settings), ["1,,x,5,", "2,b,c,d,far"])
        self.assertEqual(self.rows("select column_name from (describe s.t)"), ["id", "a", "a_2", "2024", "column_6"])

    def test_a_report_with_no_key_loses_its_title_totals_and_footnote(self) -> None:
        table: list[Sequence[object]] = [["id", "n"], *([n, 1] for n in range(150)), ["Total", "=SUM(B3:B152)"]]
        self.save([["Report"], *table, [], ["Printed by Ann"]])
        self.assertEqual(len(self.collect("", "id + n")), 150)
        self.assertEqual(self.rows("select * from meta.quarantine"), [])

    def test_nulls_may_be_texts_and_errors(self) -> None:
        self.save([["id", "n"], [1, 5], [2, "#N/A"], [3, "-"]])
        self.assertEqual(self.collect("key: id, nulls: ['#N/A', '-']", "id, n + 1"), ["1,6", "2,", "3,"])

    def test_formulas_that_were_never_worked_out_are_quarantined(self) -> None:
        cells = [
            "<c><v>0</v></c>",
            "<c><v>6</v></c>",
            "<c><f>2*3</f><v>0</v></c>",
            '<c t="str"><f>A1</f></c>',
            '<c><f t="array" ref="B6:B7">A1:A2</f><v>0</v></c>',
            "<c><v>0</v></c>",
            "<c><v>0</v></c>",
        ]
        self.save_xml(
            '<row><c t="str"><v>id</v></c><c t="str"><v>v</v></c></row>'
            + "".join(f"<row><c><v>{n}</v></c>{cell}</row>" for n, cell in enumerate(cells)),
            calculation='<x:calcPr fullCalcOnLoad="1"/>',
        )
        self.assertEqual(self.collect(), ["0,0", "1,6", "6,0"])
        self.assertEqual(self.rows("select count(*) from meta.quarantine where reason like '%no saved result%'"), ["4"])

    def test_zero_is_a_result_if_another_formula_has_one(self) -> None:
        self.save_xml(
            '<row><c t="str"><v>id</v></c><c t="str"><v>v</v></c></row>'
            + "".join(f"<row><c><v>{n}</v></c><c><f>{n}*2</f><v>{n * 2}</v></c></row>" for n in (0, 3)),
            calculation='<x:calcPr fullCalcOnLoad="1"/>',
        )
        self.assertEqual(self.collect(), ["0,0", "3,6"])

    def test_notes_as_wide_as_the_table(self) -> None:
        self.save([["Report", "Sales"], ["Region", "North"], [], ["id", "qty"], ["a", 2], ["b", 3]])
        self.assertEqual(self.collect("", "id, qty"), ["a,2", "b,3"])

    def test_a_title_over_two_columns_of_words(self) -> None:
        self.save([["Customers"], ["id", "city"], ["Ann", "Oslo"], ["Bo", "Lima"]])
        self.assertEqual(self.collect("", "id, city"), ["Ann,Oslo", "Bo,Lima"])

    def test_a_point_in_text_is_in_doubt_beside_decimal_commas(self) -> None:
        self.save([["id", "qty", "weight", "price"], [1, 2, 1.234, "1.250,5"], [2, "1.400", 2, "3,25"]])
        self.assertEqual(
            self.collect(columns="typeof(qty), weight * 1000 = 1234, price > 9"),
            ["VARCHAR,true,true", "VARCHAR,false,false"],
        )

    def test_a_sheet_of_notes_in_front_is_passed_over_if_the_table_is_known(self) -> None:
        book = openpyxl.Workbook()
        book.worksheets[0].append(["Exported from the shop"])
        book.create_sheet("Sales")
        for row in (["id", "n"], ["1", "2"]):
            book["Sales"].append(row)
        book.save(self.folder / "t.xlsx")
        self.assert_breaks("set the table's `sheet`, such as to 'Sales'")
        self.assertEqual(self.collect(), ["1,2"])

    def test_no_header(self) -> None:
        self.save([[1, "a"], [2], [3, "c", "extra"]])
        self.assertEqual(self.collect("key: id, header: false, columns: [id, v]"), ["1,a", "2,"])
        self.assertEqual(self.rows("select location from meta.quarantine"), ["t.xlsx:3"])

    def test_text_cells_may_spell_numbers_and_dates(self) -> None:
        self.save([["id", "n", "day"], [1, 1.25, date(2024, 3, 1)], [2, "1.000,5", "02/03/2024"]])
        settings = "key: id, decimal: ',', date_format: '%d/%m/%Y'"
        self.assertEqual(self.collect(settings), ["1,1.25,2024-03-01", "2,1000.50,2024-03-02"])

    def test_rows_with_errors_are_quarantined_unless_the_column_is_excluded(self) -> None:
        self.save([["id", "n", "junk"], [1, 5, "#REF!"], [2, "#DIV/0!"], [3, "=1+1"]])
        self.assertEqual(self.collect("key: id, exclude: junk", "id, n + 1"), ["1,6"])
        first, second = self.rows("select location, reason from meta.quarantine order by 1")
        self.assertEqual(first, "t.xlsx:3,n: the cell holds an error")
        self.assertIn("no saved result", second)

    def test_sheets(self) -> None:
        book = openpyxl.Workbook()
        for number, name in enumerate(["Hidden", "Sales", "Returns"]):
            sheet = book.create_sheet(name, number)
            sheet.append(["id"])
            sheet.append([number])
        book["Hidden"].sheet_state = "hidden"
        book.active = 2
        book.save(self.folder / "t.xlsx")
        self.assertEqual(self.collect(), ["1"])
        self.assertEqual(self.collect("key: id, sheet: returns"), ["2"])
        self.assert_breaks("did you mean 'Returns'?", "key: id, sheet: Retruns")

    def test_a_damaged_workbook_breaks_the_step(self) -> None:
        damage = {
            "not valid XML": ("<row>", ""),
            "a cell's text is missing": ('<row><c t="s"><v>9</v></c></row>', ""),
            "out of order": ('<row r="2"/><row r="2"/>', ""),
            "past the last column": ('<row><c r="ZZZZ1"><v>1</v></c></row>', ""),
            "has a DOCTYPE": ("", '<!DOCTYPE x [<!ENTITY a "b">]>'),
            "more than 64 MB": (f"<row><c><v>{'1' * (65 << 20)}</v></c></row>", ""),
        }
        for message, (rows, prologue) in damage.items():
            with self.subTest(message):
                self.save_xml(rows, prologue=prologue)
                self.assert_breaks(message)
        self.write("t.xlsx", "id\n1\n")
        self.assert_breaks("save it again as an Excel workbook")
