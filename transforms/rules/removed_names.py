"""What Python, NumPy, Pillow, SciPy and its kits have dropped since the time of fluid. See passes/drift."""

import collections.abc
from typing import NamedTuple


class Advice(NamedTuple):
    """For a name that nothing stands in for."""

    text: str


def _within(module: str, **names: str) -> dict[str, str]:
    return {f"{module}.{old}": f"{module}.{new}" for old, new in names.items()}


def _moved(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}.{name}": f"{new}.{name}" for name in names.split()}


# NumPy's own name for each builtin, for where the builtin is shadowed
NUMPY_SCALARS = {
    "bool": "bool_",
    "complex": "complex128",
    "float": "float64",
    "int": "int_",
    "object": "object_",
    "str": "str_",
}
REMOVED_MODULES = {
    "BaseHTTPServer": "http.server",
    "ConfigParser": "configparser",
    "Cookie": "http.cookies",
    "HTMLParser": "html.parser",
    "Queue": "queue",
    "SimpleHTTPServer": "http.server",
    "SimpleXMLRPCServer": "xmlrpc.server",
    "SocketServer": "socketserver",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "__builtin__": "builtins",
    "cPickle": "pickle",
    "cStringIO": "io",
    "commands": "subprocess",
    "cookielib": "http.cookiejar",
    "copy_reg": "copyreg",
    "htmlentitydefs": "html.entities",
    "httplib": "http.client",
    "thread": "_thread",
    "urlparse": "urllib.parse",
    "xmlrpclib": "xmlrpc.client",
}
# These have no successor, so their import goes with their last use.
RETIRED_MODULES = {"imp", "pkg_resources", "scipy.misc", "urllib2"}
_PYTHON2: dict[str, str | Advice] = {
    **_within("builtins", long="int", raw_input="input", unichr="chr", xrange="range"),
    **_within("builtins", basestring="str", unicode="str", StandardError="Exception"),
    **_within("itertools", izip_longest="zip_longest", ifilterfalse="filterfalse"),
    **_within("string", letters="ascii_letters", lowercase="ascii_lowercase", uppercase="ascii_uppercase"),
    **_moved("urllib", "urllib.request", "urlopen urlretrieve"),
    **_moved("urllib", "urllib.parse", "quote unquote urlencode"),
    **_moved("urllib2", "urllib.request", "Request urlopen"),
    **_moved("urllib2", "urllib.error", "HTTPError URLError"),
    **{
        f"string.{name}": Advice(f"Use the `{name}` of str.")
        for name in "find join lower maketrans replace split strip translate upper".split()
    },
    **{f"types.{name}Type": f"builtins.{name.lower()}" for name in "Dict Float Int List Tuple".split()},
    "builtins.cmp": "fluid_compat.cmp",
    "builtins.reduce": "functools.reduce",
    "builtins.reload": "importlib.reload",
    "itertools.ifilter": "builtins.filter",
    "itertools.imap": "builtins.map",
    "itertools.izip": "builtins.zip",
    "operator.div": "fluid_compat.classic_divide",
    "os.getcwdu": "os.getcwd",
    "string.atof": "builtins.float",
    "string.atoi": "builtins.int",
    "sys.maxint": "sys.maxsize",
    "types.StringType": "builtins.str",
    "types.UnicodeType": "builtins.str",
}
_STANDARD_LIBRARY: dict[str, str | Advice] = {
    **_moved("collections", "collections.abc", " ".join(collections.abc.__all__)),
    **_within("base64", decodestring="decodebytes", encodestring="encodebytes"),
    **_within("configparser", SafeConfigParser="ConfigParser"),
    **_within("ConfigParser", SafeConfigParser="ConfigParser"),
    "cgi.escape": Advice("Use html.escape with quote=False."),
    "fractions.gcd": "math.gcd",
    "imp.load_source": "fluid_compat.load_source",
    "imp.reload": "importlib.reload",
    "inspect.getargspec": "fluid_compat.getargspec",
    "platform.linux_distribution": Advice("Use the distro package."),
    "time.clock": "time.process_time",
}
_NUMPY = {
    **_moved("numpy", "builtins", " ".join(NUMPY_SCALARS)),
    **_within("numpy", Inf="inf", Infinity="inf", PINF="inf", infty="inf", NAN="nan", NaN="nan"),
    **_within("numpy", complex_="complex128", float_="float64", string_="bytes_", unicode_="str_"),
    **_within("numpy", alltrue="all", cumproduct="cumprod", product="prod", round_="round", sometrue="any"),
    **_within("numpy", mat="asmatrix", rank="ndim", row_stack="vstack"),
    "numpy.typeDict": "numpy.sctypeDict",
    "numpy.alen": "builtins.len",
    "numpy.long": "builtins.int",
    "numpy.unicode": "builtins.str",
}
_PILLOW = {
    **_within("PIL.Image", ANTIALIAS="LANCZOS", CUBIC="BICUBIC", LINEAR="BILINEAR"),
    **_within("PIL.Image", PILLOW_VERSION="__version__"),
    **_within("PIL", PILLOW_VERSION="__version__"),
}
_SCIPY: dict[str, str | Advice] = {
    **_moved("scipy.misc", "fluid_compat", "bytescale imread imresize imsave toimage"),
    **_moved("scipy.misc", "scipy.special", "comb factorial logsumexp"),
    **_moved("scipy.signal", "scipy.signal.windows", "bartlett blackman boxcar gaussian hamming"),
    **_moved("scipy.signal", "scipy.signal.windows", "hann kaiser triang tukey"),
    **_moved("scipy", "numpy", "arange argmax argsort array asarray ceil concatenate cos dot exp eye floor"),
    **_moved("scipy", "numpy", "hstack interp linspace log mean ones pi sin sqrt std vstack where zeros"),
    **_moved("scipy.linalg", "numpy", "kron tri tril triu"),
    **_moved("scipy.sparse.linalg.eigen.arpack", "scipy.sparse.linalg", "ArpackNoConvergence eigs eigsh"),
    "scipy.linalg.pinv2": "scipy.linalg.pinv",
    **_within("scipy.integrate", cumtrapz="cumulative_trapezoid", simps="simpson", trapz="trapezoid"),
    "scipy.interpolate.interp2d": Advice("Use RectBivariateSpline, whose result is transposed."),
    "scipy.misc.imrotate": Advice("Use the rotate method of a Pillow image."),
    "scipy.ndimage.imread": "fluid_compat.imread",
    "scipy.signal.hanning": "scipy.signal.windows.hann",
}
_SCIKITS: dict[str, str | Advice] = {
    "skimage.measure.compare_mse": "skimage.metrics.mean_squared_error",
    "skimage.measure.compare_psnr": "skimage.metrics.peak_signal_noise_ratio",
    "skimage.measure.compare_ssim": "fluid_compat.compare_ssim",
    **_moved("sklearn.cross_validation", "sklearn.model_selection", "cross_val_score train_test_split"),
    **{f"sklearn.externals.{package}": package for package in ("joblib", "six")},
    "sklearn.utils.linear_assignment_.linear_assignment": Advice(
        "Use np.transpose(scipy.optimize.linear_sum_assignment(costs))."
    ),
}
_TOOLS = {
    **dict.fromkeys(
        ["matplotlib.cm.get_cmap", "matplotlib.pyplot.cm.get_cmap"], "matplotlib.pyplot.get_cmap"
    ),
    **_moved("IPython.core.display", "IPython.display", "clear_output display update_display"),
    "pkg_resources.resource_filename": "fluid_compat.resource_filename",
}
REMOVED_NAMES = _PYTHON2 | _STANDARD_LIBRARY | _NUMPY | _PILLOW | _SCIPY | _SCIKITS | _TOOLS

# Methods whose names no other library uses. `x` is the receiver, and `y` the one argument.
REMOVED_METHODS = {
    "get_feature_names": "x.get_feature_names_out().tolist()",
    "getchildren": "list(x)",
    "has_key": "y in x",
    "isAlive": "x.is_alive()",
    "iteritems": "x.items()",
    "iterkeys": "x.keys()",
    "itervalues": "x.values()",
    "tostring": "x.tobytes()",
}
