from cupola.kernels import kernel


def test_a_kernel_runs_where_its_code_cannot_be_cached():
    names = {}
    exec(compile("def double(x): return 2 * x", "/no/such/folder/module.py", "exec"), names)
    assert kernel(names["double"])(21) == 42
