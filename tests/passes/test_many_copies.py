"""Looking for pandas' tables takes no time in which copies multiply."""

from paddle_migrate import migrate_source


def test_copies_that_lead_to_each_other_are_followed_once():
    steps = "".join(f"    def step_{n}(self):\n        self.rows = self.rows.copy()\n" for n in range(60))
    code = f"import paddle, pandas\nclass Rows:\n{steps}    def end(self):\n        self.rows[0][1] = 0\n"
    assert migrate_source(code).findings == ()
