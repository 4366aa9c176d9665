from taxostream.files import check


def test_everything_is_reported_at_once(save):
    tree = "id,parent,name\n1,,Sports\n2,1,Golf\n3,1,Polo\n4,5,A\n5,4,B\n2,,Again\n"
    rows = [
        "id,text,label",
        "a,putts,Sports/Golf",
        "b,drives,Sport/Golf",
        "c,putts,1",
        "a,greens,2",
        "d,,2",
        f"e,{'x' * 32_767},2",
        "f,tees,",
        "g,a,b,c",
    ]
    problems = check([save("p.csv", "\n".join(rows)), "none.csv"], save("t.csv", tree))
    wanted = [
        ("t.csv", 4, "notice", '"Sports/Polo" has no pages'),
        ("t.csv", 6, "error", "cycle"),
        ("t.csv", 7, "error", "used twice"),
        ("p.csv", 3, "error", 'did you mean "Sports/Golf"?'),
        ("p.csv", 4, "notice", 'two labels, "1" here and "2" on line 2'),
        ("p.csv", 5, "error", 'the id "a" is repeated'),
        ("p.csv", 6, "notice", "empty"),
        ("p.csv", 7, "notice", "Excel"),
        ("p.csv", 8, "error", "no label"),
        ("p.csv", 9, "error", "4 cells"),
        ("none.csv", None, "error", "cannot read"),
    ]
    assert [(p.file, p.line, p.severity) for p in problems] == [row[:3] for row in wanted]
    assert all(row[3] in p.reason for p, row in zip(problems, wanted, strict=True))


def test_clean_files_have_no_problem(save):
    assert check([save("p.csv", "text,label\nputts,Sports > Golf\ntea,Food\n")]) == []


def test_two_spellings_of_a_label_do_not_conflict(save):
    first = save("a.csv", "id,text,label\n1,putts,Sports > Golf\n")
    second = save("b.jsonl", '{"id":1,"text":"putts","label":["sports","golf"]}')
    (problem,) = check([first, second])
    assert str(problem).endswith("also on line 2 of a.csv, for the same page")


def test_a_stray_full_stop_is_noticed(save):
    rows = "text,label\na,Sports > Golf\nb,Sports. > Polo\nc,C\nd,C#\ne,C > Golf.\n"
    (problem,) = check([save("p.csv", rows)])
    assert (problem.line, problem.severity) == (3, "notice")
    assert problem.reason.endswith('"Sports." here and "Sports" on line 2')
