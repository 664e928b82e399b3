# -*- coding: utf-8 -*-
EXAMPLES = [u"a", u"中文", u"three", u"中文"]
