"""Where Python and its libraries have moved on. tests/whole/programs compares the numbers."""

import textwrap

import pytest

from paddle_migrate import migrate_source, plan

FLUID = "import paddle.fluid as fluid\nplace = fluid.CPUPlace()\n"
HALF = "def half(items):\n    return len(items) / 2\n"
SHOW = "def show(table):\n    print(sorted(table.iteritems()))\n"


def migrated(code):
    result = migrate_source(FLUID + textwrap.dedent(code).lstrip("\n"))
    assert migrate_source(result.text).text == result.text
    return result


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import numpy as np\nprint(np.int, np.int32, np.NaN)", "print(int, np.int32, np.nan)"),
        ("import numpy as np\nint = 3\nprint(np.int)", "print(np.int_)"),
        ("from numpy import product, zeros", "from numpy import zeros\nfrom numpy import prod as product"),
        ("def f():\n    import cPickle as pickle, os", "    import os\n    import pickle"),
        ("def f(d):\n    return not d.has_key(1), xrange(3)", "return not 1 in d, range(3)"),
        (
            "def f(n):\n    steps = n / 2\n    return range(steps + 1), n / 2",
            "n // 2\n    return range(steps + 1), n / 2",
        ),
        ("sorted(a, lambda x, y: 1)", "sorted(a, key=functools.cmp_to_key(lambda x, y: 1))"),
        ("print 1\nimport time\nt = time.time() - a\nt / 60", "\nt / 60"),
        ("a = []\na.sort(cmp=f)\na.sort(cmp=g)", "import functools\nimport paddle\n"),
        (
            "import numpy as np\nif args.version and hasattr(args, 'w'):\n    np.zeros(3, np.int)",
            "zeros(3, int)",
        ),
        ("import pickle\nwith open('a', 'w') as f:\n    pickle.dump(1, file=f)", "open('a', 'wb')"),
        ("import pickle\npickle.load(open('a',))", "open('a', mode='rb'"),
        (
            "import numpy as np\nnp.array([list(map(int, line.split()[1:])) for line in lines])",
            "fluid_compat.ragged_array([list(",
        ),
        (
            "import numpy as np\nrecord = {'words': [a.split() for a in b]}\nrecord['ids'] = [[1], [2]]\n"
            "np.array(record['ids']), np.array(record['words'])",
            "np.array(record['ids']), fluid_compat.ragged_array(record['words'])",
        ),
        (
            "import numpy as np\nkept = []\nfor pair in zip(images, labels): kept.append(pair)\n"
            "np.array(list(zip([1, 2], range(2)))), np.array(kept)",
            "np.array(list(zip([1, 2], range(2)))), fluid_compat.ragged_array(kept)",
        ),
        (
            "import logging\nif a:\n    pass\nelif logging.getLogger().handlers:\n    pass",
            "release_root_logger()\nif a:",
        ),
        (
            "import logging\nlogging.root.setLevel(10)\nlogging.getLogger().addHandler(h)",
            "release_root_logger()\nlogging.root",
        ),
        ("print 1\nimport io, PIL.Image\nPIL.Image.open(io.StringIO(data))", "open(io.BytesIO(data))"),
        ("print 1\nwith open('a', 'wb') as f:\n    f.write(record['blob'])", "open('a', 'wb')"),
        ("print 1\nimport commands\ncommands.getoutput('ls')", "import subprocess\nsubprocess.getoutput("),
        ("print 1\nprint('%d' % n)\nprint (a, b)", "print('%d' % n)\nprint((a, b))"),
        ("""print ur'[\\u4e00]\\d\\\\\\''""", """print(u'[\\u4e00]\\\\d\\\\\\\\\\\\\\'')"""),
        (
            "import cPickle\na = map(f, b)  # paddle-migrate: ignore\nc = map(f, b), len(b) / 2",
            "a = map(f, b)  # paddle-migrate: ignore\nc = list(map(f, b)), len(b) // 2",
        ),
        ("def f(n):\n    return xrange(3), n / 2", "range(3), fluid_compat.classic_divide(n, 2)"),
        (
            "import numpy as np\ndef rows():\n    for line in lines:\n        yield line.split()\n"
            "def shuffled(data):\n    return np.array(data)\nshuffled(list(rows()))",
            "return fluid_compat.ragged_array(data)",
        ),
        (
            "print 1\nimport hashlib\nfor line in open('a'):\n    hashlib.md5(line)",
            "open('a', newline='\\n'):",
        ),
        (
            "print 1\nfor a in open('a'): f(len(a) > 0, a[:-1], a[:4] == 'http', a[a.find(':') : len(a)])",
            "f(len(a) > 0, a[:-1], a[:4] == 'http', a[a.find(':') : len(a)])",
        ),
        (
            "print 1\nimport io, struct\nb = io.open('a', 'rb').read()\nstruct.unpack('i', b[:4])",
            "('i', b[:4])",
        ),
        (
            "import numpy as np\ndef step(i):\n    cost = None\n    if i: cost = exe.run(p)[0]\n"
            "    return cost\ncosts = [step(i) for i in range(2)]\nnp.savez('log', cost=costs)",
            "cost=fluid_compat.as_ragged_array(costs)",
        ),
        ("print 1\nb = None\nfor a in c:\n    if b == None or a > b: b = a", "b == None or a > b:"),
        ("print 1\nlines = [line for line in open('a')]\nfor line in lines[:3]: pass", ")]\nfor line"),
        ("print 1\nimport codecs, sys\ncodecs.getwriter('utf8')(sys.stdout)", "(sys.stdout.buffer)"),
        (
            "a = f()\na[len(a) / 2], a[n / 2], a.reshape((n / 2, 2))",
            "a[len(a) // 2], a[n / 2], a.reshape((n // 2, 2))",
        ),
        (
            "print 1\nd = {}\nsorted(d.iteritems(), key=f), [k for k in d.keys()], [k for k in d.keys()[1:]]",
            "sorted(d.items(), key=f), [k for k in d.keys()], [k for k in list(d.keys())[1:]]",
        ),
        ("print 1\nfor k in d.keys(): del d[k]\nsorted(d.keys() + a)", "(d.keys()): del d[k]\nsorted(list("),
        ("row = '%s %d' % (word.encode('utf-8'), 1)", "% (word, 1)"),
        ("print 1\nkept = {k: d.pop(k) for k in d.keys()}", "in list(d.keys())}"),
        ("print 1\nenumerate(set([3, 1])), zip(set(range(3)), a), zip({1, 2}, a)", "(1)\nenumerate("),
        ("import numpy as np\nint(np.random.randint(1, high=4, size=1))", "size=1).item())"),
        (
            "import json, numpy as np\nrows = []\nfor shape in json.load(f)['shapes']:\n    row = []\n"
            "    row.append(float(shape['x']))\n    row.append(shape['points'])\n    rows.append(row)\n"
            "np.array(rows)",
            "fluid_compat.ragged_array(rows)",
        ),
        (
            "import numpy as np\ndef f(rows):\n    rows = np.copy(rows)\n    return max(map(len, rows))",
            "rows = fluid_compat.ragged_array(rows)",
        ),
        (
            "import logging\nlog = logging.getLogger('a')\nlog.addHandler(h)",
            "fluid_compat.release_root_logger()\nlog.addHandler(h)",
        ),
        (
            "import numpy as np, pandas\nt = np.append(a, b)\nt = t.append(rows, ignore_index=True)",
            "np.append(a, b)\nt = fluid_compat.appended(t, rows, ignore_index=True)",
        ),
        ("from skimage.measure import compare_ssim\ncompare_ssim(a, b)", "fluid_compat.compare_ssim(a, b)"),
        ("from skimage.measure import compare_psnr", "import peak_signal_noise_ratio as compare_psnr"),
        (
            "import pandas\nt = pandas.read_csv(f, parse_dates=True).set_index('day')\nt['2020-01']",
            "fluid_compat.column_or_rows(t, '2020-01')",
        ),
        ("print 1\nn = 0.0\nfor b in c:\n    n += b\nprint a / n", "print(a / n)"),
        ("print 1\nn = 0\nfor b in c:\n    n += b\nprint a / n", "classic_divide(a, n)"),
        ("import pandas as pd\npd.date_range(a, b, freq='15T')", "freq='15min')"),
        ("import pandas as pd\npd.to_datetime(a, unit='d').to_period('M')", "unit='D').to_period('M')"),
        ("import pandas\nt.resample('Q-DEC').sum().rolling('2H')", "('QE-DEC').sum().rolling('2h')"),
        ("import pandas\nt['day'].dt.weekofyear", ".dt.isocalendar().week.astype(int)"),
        ("import pandas\nt.asfreq('M')", "t.asfreq('ME')"),
        ("import pandas\nt = pandas.read_csv(f)\nt.fillna(t.mean())", 'fluid_compat.of_numbers(t, "mean")'),
        ("import pandas\npandas.read_csv(f).groupby('a').std(ddof=0)", ".groupby('a'), 'std', ddof=0)"),
        ("import pandas\nt['a'].str.replace('[0-9]+', '')", "replace('[0-9]+', '', regex=True)"),
        ("import pandas\nt.a.str.replace(mark, '')", "replace(mark, '', regex=len(str(mark)) > 1)"),
        ("import pandas\nt.a.str.replace('|'.join(marks), '')", "(marks), '', regex=True)"),
        ("import pandas\nt.groupby('a')['b', 'c'].agg([len, 1])", "[['b', 'c']].agg([len, 1])"),
        ("import pandas, numpy\ngroups.agg({'a': [numpy.std, f]})", "{'a': ['std', f]}"),
        ("import pandas\nt.a.str.split('_', 1)", "split('_', n=1)"),
        ("import pandas\nt.pivot('a', 'b', values='c')", "pivot(index='a', columns='b', values='c')"),
        ("import pandas\npandas.pivot(t, 'a', 'b')", "pivot(t, index='a', columns='b')"),
        ("import pandas\nt.dropna(1).sort_values('a', 0)", "dropna(axis=1).sort_values('a', axis=0)"),
        ("import pandas\nt.to_csv(f, line_terminator=end)", "lineterminator=end"),
        ("from sklearn.preprocessing import OneHotEncoder as E\nE(sparse=False)", "E(sparse_output=False)"),
        ("lambda counter: counter.get_feature_names()", "counter.get_feature_names_out().tolist()"),
        ("import matplotlib.pyplot as plt\nplt.cm.get_cmap('jet')", "plt.get_cmap('jet')"),
        ("from matplotlib import cm\ncm.get_cmap('jet')", "matplotlib.pyplot.get_cmap('jet')"),
        (
            "def draw():\n    from matplotlib import cm\n    cm.get_cmap('jet')",
            "def draw():\n    import matplotlib.pyplot\n",
        ),
        ("import matplotlib.pyplot as plt\nplt.style.use('seaborn-dark')", "'seaborn-v0_8-dark'"),
        ("import matplotlib.pyplot as plt\nplt.figure().gca(projection=p)", ".add_subplot(projection=p)"),
        ("from sklearn.externals import joblib\njoblib.dump(a, b)", "\nimport joblib\njoblib.dump"),
        ("from sklearn.externals import joblib as jl, six", "import joblib as jl\nimport six\n"),
        ("import sklearn.externals\nsklearn.externals.joblib.dump(a, b)", "\njoblib.dump(a, b)"),
        (
            "import pandas\npandas.read_csv(f).groupby('k').sum()",
            "sum_of_numbers(pandas.read_csv(f).groupby(",
        ),
        (
            "import pandas\nt = f()\nn = t.k.value_counts()\nn.reset_index(), t.k.value_counts()['a']",
            "n = fluid_compat.value_counts(t.k)\nn.reset_index(), t.k.value_counts()['a']",
        ),
        ("import pandas\ntable.as_matrix()", "table.to_numpy()"),
        ("import pandas\nt['a'].fillna(0, inplace=True)", "t['a'] = t['a'].fillna(0)"),
        ("import pandas\nt.fillna(method='pad', inplace=True)", "t.ffill(inplace=True)"),
        ("import pandas\npandas.read_csv(f, ';').drop('a', 1)", "(f, sep=';').drop('a', axis=1)"),
        ("import pandas\npandas.get_dummies(pandas.concat(t, 1))", '(t, axis=1), dtype="uint8")'),
        ("import pandas as pd\npd.read_csv(f, error_bad_lines=False)", 'f, on_bad_lines="warn")'),
        ("import numpy as np\nnp.stack((f(a) for a in b), 1)", "np.stack([f(a) for a in b], 1)"),
        ("import numpy as np\nnp.vstack(f(a) for a in b)", "np.vstack([f(a) for a in b])"),
        ("import numpy as np\nrows = map(f, b)\nnp.hstack(rows)", "np.hstack(list(rows))"),
        ("import numpy as np\nnp.row_stack(d.values())", "np.vstack(list(d.values()))"),
        ("print 1\nimport numpy as np\nnp.stack(map(f, b))", "np.stack(list(map(f, b)))"),
        (
            "from IPython.core.display import display, HTML",
            "from IPython.core.display import HTML\nfrom IPython.display import display",
        ),
        ("import numpy as np\nnp.reshape(x, newshape=(2, 3))", "np.reshape(x, (2, 3))"),
        ("import numpy as np\nnp.reshape(a=x, newshape = (n), order='F')", "np.reshape(x, (n), order='F')"),
        ("import numpy as np\nnp.reshape(x, order='F', newshape=n)", "NumPy 2.4 has no `newshape`"),
        ("import yaml as y\ny.load(text)", "y.load(text, Loader=y.FullLoader)"),
        ("import logging\nlogging.basicConfig(level=20)", "logging.basicConfig(level=20, force=True)"),
        (
            "import logging\nlogging.basicConfig()",
            "fluid_compat.release_root_logger()\nlogging.basicConfig()",
        ),
    ],
)
def test_what_is_gone_is_replaced(old, new):
    assert new in migrated(old + "\n").text


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    import cPickle as pickle\nexcept ImportError:\n    import pickle",
        "try:\n    range = xrange\nexcept NameError:\n    pass",
        "import sys\nif sys.version_info[0] < 3:\n    reload(sys)\n    sys.setdefaultencoding('utf8')",
        "try:\n    import pkg_resources\n    a = pkg_resources.b\nexcept ImportError:\n    pass",
        "x, index = paddle.ones([2, 2]), [slice(1), slice(2)]\nx = paddle.abs(x)\nx[index] = 0",
        "array.sort(0)",
        "import catboost\ncatboost.Pool(rows).get_feature_names()",
        "import pandas\nlambda column: column.sort_values(0, False)",
        "rows = [len(a[slice(n)]) for n in b]\nprint(a[rows])",
        "parts = [slice(1), slice(2)]\nindex = tuple(parts)\nprint(a[index], a[parts[0]])",
        "import numpy as np\ngrid = np.mgrid[-n / 2 : n / 2, 0 : n / 2]",
        "import time\nnow = time.clock() if hasattr(time, 'clock') else 0",
        "import six\nitems = six.iteritems({})",
        "import yaml\nyaml.load(text, yaml.SafeLoader)",
        "import numpy as np\nrows = np.array([line.split() for line in lines]).astype('int64')",
        "import os\nfrom PIL import Image\nos.path.getsize('a')",
        "from PIL import Image\nclass Box:\n    def getsize(self, a): ...\nbox.getsize(1)",
        "def f():\n    return [c for line in open('a') for c in line]",
        "import pickle\ndef g(f, old):\n    return pickle.load(f) if old else f.read()\ng(open('a'), 0)",
        "text = data.decode('utf8').encode('utf8')",
        "import logging\nlog = logging.getLogger(__name__)",
        "import pandas\nrows.append(1)",
        "import pandas\nt = f()\n''.join(t.k.value_counts().index), pandas.concat(t.k.value_counts().values)",
        "import pandas\nstr.split(line, ','), str.replace(line, a, b), lambda self: self.str.split(a, 1)",
        "import pandas\npandas.DataFrame.dropna(t), t.index.dropna('any'), pandas.pivot(t, columns='a')",
        "import pandas, numpy\ngroups.agg(lambda x: [f(x) for f in (numpy.std, numpy.var)])",
        "import pandas\nt.a.str.replace('.', '').str.replace('ab', ''), text.split('_', 1), x.drop(a, b)",
        "import pandas\nt = pandas.read_csv(f)\nt['a'].mean(), t.values.std(), t.corr(numeric_only=True)",
        "import pandas\nprint(pandas.read_csv(f)['2020'])",
        "import cv2\nfor b in f().astype('int32'):\n    cv2.line(a, (b[0], b[1]), (a.shape[1] // 2, n), 1)",
        "import cv2\nx, y, w, h = cv2.boundingRect(c)\ncv2.rectangle(a, (x, y), (x + w, y + h), 1)",
        "import pandas\nfrom scipy.spatial.transform import Rotation\nRotation(q).as_matrix()",
        "import logging\nlog = logging.getLogger('a')\nlog.addHandler(h)\nlog.propagate = False",
        "import logging\nlogging.getLogger('a').addHandler(logging.NullHandler())",
    ],
)
def test_code_that_still_works_stays(code):
    assert migrated(code + "\n").text.endswith(code + "\n")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("from google.protobuf import descriptor as d\nd.FieldDescriptor()\nd.FieldDescriptor()", "protoc"),
        ("import os, pkg_resources\npkg_resources.working_set", "setuptools<81"),
        ("from pkg_resources import parse_version", "setuptools<81"),
        ("import pandas\ntable.ix[0, 'a']", "iloc"),
        ("import pandas\ntable = pandas.read_csv(f).dropna()\ntable['a'][0] = 1", "copy"),
        ("import pandas\nt.to_period('D').asfreq('h')\nu.asfreq('M')", "'ME'"),
        ("import pandas\ntable = pandas.read_csv(f)\ntable.a[0] = 1", "copy"),
        ("import cgi; cgi.escape(a)", "html.escape"),
        ("print 1\nopen('a').read().decode('gbk')", "encoding='gbk'"),
        ("print 1\nunicode(line, 'gbk')", "encoding='gbk'"),
        ("print 1\nline.decode(args.encoding)", "encoding=args.encoding"),
        ("print 1\nis_jpeg = data[:2] == '\\xff\\xd8'", "write b before"),
        ("print 1\nwords = list(set(tokens))\nids = {w: i for i, w in enumerate(words)}", "another order"),
        ("def old():\n    return xrange(3)\ndef mean(a, b):\n    return len(a) / len(b)", "Write `//`"),
        (
            "print 1\ndef ids(text):\n    return [table[c] for c in text]\n"
            "def decoded(text):\n    return list(text.decode('utf8') if text else text)\n"
            "for line in open('a'):\n    text, words = line.strip().split('|')\n"
            "    ids(text), decoded(text), [w for w in words.split()]",
            "byte by byte",
        ),
        ("print 1\nfor line in open('a'):\n    titles.append(line.strip()[:limit])", "cut this text"),
        ("print 1\nfor line in open('a'):\n    for i in range(len(line)): f(line[i])", "went through"),
        ("print 1\nhan = re.compile('[\\u4e00-\\u9fa5]'), U'\\u4e00', '\\\\u4e00'", "six characters"),
        ("print 1\nfor mark in '\u4e2d\u6587':\n    print mark", "byte by byte"),
        ("print 1\nline.decode('string_escape')", "codecs.decode"),
    ],
)
def test_what_has_no_stand_in_is_marked(line, advice):
    assert [advice in finding.message for finding in migrated(line + "\n").findings] == [True]


def test_what_is_written_to_is_not_cut_as_text():
    shift = "def shift(label, n):\n    label[n:] = label[:-n]\n"
    assert not migrated(
        f"print 1\n{shift}for line in open('a'):\n    shift(line if raw else parse(), 5)\n"
    ).findings


@pytest.mark.parametrize(
    ("files", "is_python2"),
    [
        ({"train.py": "import util\nprint 'go'\n"}, True),
        ({"train.py": "#!/usr/bin/env python2.7\nimport util\n"}, True),
        ({"train.py": "import util\ndef main():\n    xrange(3)\nmain()\n"}, True),
        ({"train.py": "import util, old\n", "old.py": "import cPickle\n"}, True),
        ({"train.py": "import util, old\nif hasattr(util, 'a'): pass\n", "old.py": "print 1\n"}, True),
        ({"train.py": "#!/usr/bin/env python2\nimport util\nprint(f'{util}')\n"}, False),
        ({"train.py": "#!/usr/bin/env python2\nimport util, new\n", "new.py": "a: int = 1\n"}, False),
        ({"train.py": "import util, copied\n", "copied.py": "#!/usr/bin/env python2\n"}, False),
        ({"train.py": "import util, Queue\n", "Queue.py": "size = 1\n"}, False),
        (
            {
                "train.py": "import util\ntry: import old\nexcept ImportError: pass\n",
                "old.py": "import cPickle\n",
            },
            False,
        ),
        ({"train.py": "import util, six\ndef f():\n    if six.PY3: return\n    unicode()\nf()\n"}, False),
        ({"train.py": "import util, log\nlog.show({})\n", "log.py": SHOW}, True),
        ({"train.py": "import util, log\nif util.debug: log.show({})\n", "log.py": SHOW}, False),
        ({"train.py": "import util, log, pandas\nlog.show(pandas.Series())\n", "log.py": SHOW}, False),
        ({"train.py": "import util\ndef unused():\n    xrange(3)\n"}, False),
        ({"train.py": "import util\n", "tool.py": "print 'go'\n"}, False),
        ({"train.py": "import util\nprint(f'{util}')\n", "tool.py": "import util\nprint 'go'\n"}, False),
    ],
)
def test_division_rounds_down_in_the_programs_that_ran_on_python_2(tree, files, is_python2):
    folder = tree({**files, "train.py": files["train.py"] + FLUID, "util.py": HALF})
    plan(folder).apply()
    assert ("len(items) / 2" not in (folder / "util.py").read_text()) == is_python2
    assert plan(folder).changes == ()


def test_a_module_of_the_project_keeps_a_name_that_python_2_also_had(tree):
    folder = tree({"train.py": FLUID + "import commands\nprint commands.ALL\n", "commands.py": "ALL = 1\n"})
    plan(folder).apply()
    assert (folder / "train.py").read_text().endswith("import commands\nprint(commands.ALL)\n")


@pytest.mark.parametrize(
    ("above", "todos"),
    [
        ("import logging\nlogging.basicConfig()\n", 0),
        ("def half(n):\n    return n / 2\nprint half(input())\n", 0),
        ("import logging, os\nlogging.basicConfig()\nos.environ['FLAGS_a'] = '1'\n", 1),
    ],
)
def test_the_helpers_are_imported_before_code_that_runs_above_fluid(above, todos):
    result = migrate_source(above + FLUID)
    top = [
        line for line in result.text.splitlines() if line.startswith(("import fluid_c", "fluid_c", "print"))
    ]
    assert (top[0], len(top), len(result.findings)) == ("import fluid_compat", 2, todos)


LOGS = "import logging\ndef start():\n    logging.basicConfig()\n"
FLAGS = "import os\ndef set_flags(**flags):\n    for key in flags:\n        os.environ[key] = flags[key]\n"
DEVICES = "os.environ['CUDA_VISIBLE_DEVICES'] = '1'\n"


@pytest.mark.parametrize(
    ("above", "is_marked"),
    [
        (f"import os, logs\n{DEVICES}", True),
        ("import flags, logs\nflags.set_flags(FLAGS_a='1')\n", True),
        (f"import os\n{DEVICES}import logs\n", False),
        (f"import os, logs, paddle\n{DEVICES}", False),
        ("import os, flags, logs\nos.environ['HOME'] = '.'\n", False),
    ],
)
def test_helpers_that_would_load_paddle_before_its_flags_are_set_are_marked(tree, above, is_marked):
    folder = tree({"logs.py": LOGS, "flags.py": FLAGS, "train.py": f"{above}{FLUID}logs.start()\n"})
    marked = [(f.path.name, "train.py sets" in f.message) for f in plan(folder).findings]
    assert marked == [("logs.py", True)] * is_marked


def test_a_script_imports_the_helpers_after_it_has_set_its_flags(tree):
    script = f"import os\n{DEVICES}import net\nprint round(0.5)\n"
    migration = plan(folder := tree({"net.py": FLUID, "train.py": script}))
    migration.apply()
    assert f"{DEVICES}import net\nimport fluid_compat\n" in (folder / "train.py").read_text()
    assert not migration.findings


def test_selecting_python_alone_leaves_the_imports_of_fluid(tree):
    text = "from paddle.fluid.layers import *\nfrom paddle.fluid import core\nimport paddle.fluid as fluid\n"
    assert plan(tree({"layers/__init__.py": text}), select=["python"]).changes == ()


def test_a_tab_inside_a_string_stays_where_tabs_and_spaces_mix():
    text = migrate_source(FLUID + "def f():\n        s = '''a\n\tb'''\n\treturn s\n").text
    assert text.endswith("a\n\tb'''\n        return s\n")


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("ids = {word: i for i, word in enumerate(counts)}", 1),
        ("ids = dict(zip(counts.keys(), xrange(len(counts))))", 1),
        ("for i, word in enumerate(counts.iterkeys()):\n    ids[word] = i + 2", 1),
        ("ids = {word: i for i, word in enumerate(sorted(counts))}", 0),
        ("for i, word in enumerate(counts):\n    print i", 0),
        ("class A(object):\n    def __cmp__(self, other):\n        return 0", 1),
        ("class A(object):\n    def __div__(self, other):\n        return 0\n    __truediv__ = __div__", 0),
    ],
)
def test_the_order_of_a_dict_and_methods_that_python3_ignores_are_marked(code, count):
    assert len(migrated(f"print 1\ncounts = {{}}\n{code}\n").findings) == count


@pytest.mark.parametrize("code", ["t.k.value_counts().reset_index()['count']", "t.groupby('k').sum()"])
@pytest.mark.parametrize(("release", "is_changed"), [("2.4", True), ("2.6", False)])
def test_code_for_a_later_pandas_keeps_its_results(code, release, is_changed):
    text = f"import paddle, pandas\nt = pandas.read_csv(f)\n{code}\n"
    assert (code not in migrate_source(text, from_=release).text) == is_changed
