from tests.sandbox.test_sandbox import box

__all__ = ["box"]
