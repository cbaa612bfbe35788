SHIFT_TAB, UP, DOWN, ESC, BACKSPACE = "\x1b[Z", "\x1b[A", "\x1b[B", "\x1b", "\x7f"
CTRL_C, CTRL_D, CTRL_G = "\x03", "\x04", "\x07"


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"
