from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

REFERENCE = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
DOCUMENTS = [
    "# One\n\ntext\nmore\n\n## Two ##\nSetext\n===\n\n---\n#hashtag",
    "*a* **b** ***c*** _d_ __e__ ~~f~~ snake_case_name 2 * 3 * 4 **bold *inner* end** *a**b**c* **open",
    "`a*b*` ``a ` b`` `open \\*kept\\* &amp; &copy; &nope; <b>html</b> **[0, 1)**",
    '[a *b*](https://x.test/a_(b) "title") <https://x.test/> [ref][r] [r] [none] a[0][1]\n\n[r]: https://r.test/',
    "- a\n- b\n  - c\n    more\n\n  second\n- d\n\n3. x\n4. y\n   ```js\n   code\n\n   on\n   ```\n\nafter",
    "Steps:\n1. one\n2. two\nlazy\n\n* other\n+ kind\n\nIn\n2024. it rained",
    "> quote\nlazy\n> > deep\n>\n> - item\n\n    indented\n    code\n\n~~~\n```\n~~~\n```py\nunclosed",
    "before\n| a | b |\n|:-:|--:|\n| `x\\|y` | **2** |\n| short |\n\na | b\nnot a table",
]
# An outline of tags and text. Paragraphs in list items are left out: ours are always there, and styled tight.
OUTLINE = """const outline = (node) => {
    if (!node.tagName) return node.data.trim();
    const inner = [...node.childNodes].map(outline).join("");
    const facts = [node.localName, node.href, node.start, node.style.textAlign].filter(Boolean);
    return node.matches("li > p") ? inner : `<${facts}>${inner}</>`;
};"""


def open_page(host):
    host.panel("demo", "<div id=out></div><div id=reference></div>")
    return host.open("demo")


def test_it_agrees_with_a_commonmark_parser_whether_whole_or_streamed(host):
    app = open_page(host)
    for text in DOCUMENTS:
        streamed, expected = app.run(
            OUTLINE
            + """const { text } = arg;
            for (let end = 0; end <= text.length; end++) await nextclaw.showMarkdown(out, text.slice(0, end));
            reference.innerHTML = arg.html;
            return [outline(out), outline(reference)]""",
            {"text": text, "html": REFERENCE.render(text)},
        )
        assert streamed == expected

    kept = """await nextclaw.showMarkdown(out, "one\\n\\ntw");
        const first = out.firstChild;
        await nextclaw.showMarkdown(out, "one\\n\\ntwo https://x.test/a.\\n- [x] done");
        return [first === out.firstChild, out.querySelector("a").href, out.querySelector("input").checked]"""
    assert app.run(kept) == [True, "https://x.test/a", True]


def test_a_growing_list_or_table_keeps_what_is_drawn(host):
    app = open_page(host)
    grow = """const [text, more, selector] = arg;
        await nextclaw.showMarkdown(out, text);
        const first = out.querySelector(selector);
        await nextclaw.showMarkdown(out, text + more);
        return [first.isConnected, out.querySelectorAll(selector).length]"""
    for case in (
        ["- a\n- b", "c\n- d", "li"],
        ["> 1. a\n> 2. b", "\n> 3. c", "li"],
        ["|h|\n|-|\n|a|", "\n|b|\n|c|", "td"],
    ):
        assert app.run(grow, case) == [True, 3]


def test_no_text_makes_anything_that_loads_or_runs(host):
    app = open_page(host)
    pieces = ["![", "[", "]", "](", ")", "javascript:x", "data:x", "https://x.test", "/own", "<img src=x>", "<script>"]
    pieces += [
        "&lt;",
        "*",
        "`",
        "\n",
        "> ",
        "- ",
        "|",
        "a",
        " ",
        "<",
        ">",
        "![a](https://x.test/i.png)",
        "[a](javascript:x)",
    ]

    @settings(max_examples=60)
    @given(st.lists(st.sampled_from(pieces), max_size=30).map("".join))
    def check(text):
        found = app.run(
            """await nextclaw.showMarkdown(out, arg);
            return [...out.querySelectorAll("*")].map((element) => element.protocol ?? element.localName)""",
            text,
        )
        tags = "p br em strong code pre span blockquote ul li hr h2 table thead tbody tr th td"
        assert set(found) <= {"https:", *tags.split()}

    check()


def test_runaway_marks_stay_shallow(host):
    app = open_page(host)
    for text in ["> " * 20_000, "- " * 20_000 + "x", "*a " * 20_000 + "b* " * 20_000, "[" * 20_000 + "](" * 20_000]:
        depth = """await nextclaw.showMarkdown(out, arg);
            const depth = (node) => 1 + [...node.children].reduce((most, child) => Math.max(most, depth(child)), 0);
            return depth(out)"""
        assert 1 < app.run(depth, text) < 50

    count = "await nextclaw.showMarkdown(out, arg[0]); return out.querySelectorAll(arg[1]).length"
    assert [app.run(count, ["|a" * width + "\n" + "|-" * width, "th"]) for width in (64, 65)] == [64, 0]
    assert app.run(count, [">" * 17 + "x", "blockquote"]) == 16
