"""Following a pickle's instructions, for protocols 2 to 5, with a `Call` in place of every call.

Python's own Unpickler cannot be made safe by its `find_class`: a few bytes can make it allocate gigabytes for its memo,
or overflow the C stack as it hashes a key.
"""

import re
import struct
from typing import Any

from inspector.codec import limits
from inspector.codec.pickles.parts import Call, Latin1, Name, Pairs, Refused
from inspector.support.cancel import stop_if_cancelled

MOST_INSTRUCTIONS = 60_000_000
_BETWEEN_CHECKS = 50_000
_DEEPEST = 2000
_LONGEST_INTEGER = 1024
_ENCODE = Name("_codecs", "encode")
_BYTES = Name("builtins", "bytes")
_OLD_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg", "exceptions": "builtins"}
_uint32, _int32, _float = (struct.Struct(form).unpack_from for form in ("<I", "<i", ">d"))
# What follows the text in `_codecs.encode(text, "latin1")`. Only the result's place in the memo is used again.
_REST_OF_ENCODE = re.compile(rb"(?:q.|r....)(?:h.|j....)\x86(?:q.|r....)R", re.DOTALL).match
_CONSTANTS = {0x4E: None, 0x88: True, 0x89: False, 0x29: ()}
# The width of the length before a text, bytes or a long integer.
_TEXTS, _BINARIES, _INTEGERS = {0x8C: 1, 0x8D: 8}, {0x43: 1, 0x42: 4, 0x8E: 8, 0x96: 8}, {0x8A: 1, 0x8B: 4}
_WIDTHS = _TEXTS | _BINARIES | _INTEGERS


def load(data: bytes) -> Any:
    """Raises `Refused`."""
    if not data.startswith(b"\x80"):
        raise Refused("it is empty" if not data else "it is not a pickle of protocol 2 or later")
    try:
        return _Machine(data).run()
    except (IndexError, struct.error):
        raise Refused("it is cut short, or damaged") from None
    except KeyError:
        raise Refused("it refers to a value that it never stored") from None
    except Refused:
        raise
    except (TypeError, ValueError, AttributeError):
        raise Refused("it is damaged") from None


class _Machine:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._bytes_left = len(data) + _BETWEEN_CHECKS

    def run(self) -> Any:
        """The commonest instructions are written out here, in that order, since a call would double their cost."""
        data, stack, memo, size, at = self._data, self._stack, self._memo, len(self._data), 0
        push = stack.append
        for _ in range(MOST_INSTRUCTIONS // _BETWEEN_CHECKS):
            for _ in range(_BETWEEN_CHECKS):
                code = data[at]
                if code == 0x72:  # LONG_BINPUT
                    place = _uint32(data, at + 1)[0]
                    if place > size:
                        raise Refused("its memo is larger than the pickle")
                    memo[place] = stack[-1]
                    at += 5
                elif code == 0x68:  # BINGET
                    push(memo[data[at + 1]])
                    at += 2
                elif code == 0x6A:  # LONG_BINGET
                    push(memo[_uint32(data, at + 1)[0]])
                    at += 5
                elif code == 0x58:  # BINUNICODE
                    start = at + 5
                    at = start + _uint32(data, at + 1)[0]
                    if stack and stack[-1] is _ENCODE and at - start > 2 and (rest := _REST_OF_ENCODE(data, at)):
                        stack[-1] = Latin1(data, start, at)
                        at = rest.end()
                    else:
                        push(str(data[start:at], "utf-8", "surrogatepass"))
                elif code == 0x94:  # MEMOIZE
                    memo[len(memo)] = stack[-1]
                    at += 1
                elif code == 0x86:  # TUPLE2
                    last = stack.pop()
                    stack[-1] = (stack[-1], last)
                    at += 1
                elif code == 0x28:  # MARK
                    self._marks.append(len(stack))
                    at += 1
                elif code == 0x74:  # TUPLE
                    mark = self._marks.pop()
                    stack[mark:] = (tuple(stack[mark:]),)
                    at += 1
                elif code == 0x4B:  # BININT1
                    push(data[at + 1])
                    at += 2
                elif code == 0x7D:  # EMPTY_DICT
                    push(Pairs())
                    at += 1
                elif code == 0x71:  # BINPUT
                    memo[data[at + 1]] = stack[-1]
                    at += 2
                elif code in _CONSTANTS:
                    push(_CONSTANTS[code])
                    at += 1
                elif code == 0x2E:  # STOP
                    return stack.pop()
                else:
                    at = self._other(code, at + 1)
            self._check()
        raise Refused(f"it is over the limit of {MOST_INSTRUCTIONS:,} instructions")

    def _check(self) -> None:
        stop_if_cancelled()
        if len(self._stack) > limits.MAX_ITEMS:
            raise Refused(f"it is over the limit of {limits.MAX_ITEMS:,} items")
        top, depth = self._stack[-1] if self._stack else None, len(self._marks)
        while depth <= _DEEPEST and type(top) is tuple:
            top, depth = next((part for part in top[:3] if type(part) is tuple), None), depth + 1
        if depth > _DEEPEST:
            raise Refused(f"it is nested past the limit of {limits.MAX_DEPTH} levels")

    def _since_mark(self) -> list[Any]:
        return self._taken(self._marks.pop())

    def _taken(self, start: int) -> list[Any]:
        taken = self._stack[start:]
        del self._stack[start:]
        return taken

    def _other(self, code: int, at: int) -> int:
        """`at` is just after the instruction's code. Gives the place of the next."""
        stack = self._stack
        if code in (0x75, 0x73):  # SETITEMS, SETITEM
            added = self._since_mark() if code == 0x75 else self._taken(-2)
            _set(stack[-1], added)
        elif code in (0x65, 0x61, 0x90):  # APPENDS, APPEND, ADDITEMS
            added = self._taken(-1) if code == 0x61 else self._since_mark()
            _append(stack[-1], added)
        elif code in (0x52, 0x81):  # REDUCE, NEWOBJ
            stack.append(self._called(*self._taken(-2)))
        elif code in (0x85, 0x87):  # TUPLE1, TUPLE3
            stack.append(tuple(self._taken(0x84 - code)))
        elif code == 0x5D:  # EMPTY_LIST
            stack.append([])
        elif code == 0x62:  # BUILD
            state = stack.pop()
            stack[-1].state = state
        elif code == 0x93:  # STACK_GLOBAL
            stack.append(_name(*self._taken(-2)))
        elif code == 0x92:  # NEWOBJ_EX
            target, args, keywords = self._taken(-3)
            stack.append(Call(target, args if type(args) is tuple else (), keywords))
        elif code in (0x8F, 0x91):  # EMPTY_SET, FROZENSET
            name, items = ("set", []) if code == 0x8F else ("frozenset", self._since_mark())
            stack.append(Call(Name("builtins", name), (), items=items))
        elif code in (0x30, 0x31):  # POP, POP_MARK
            self._taken(-1) if code == 0x30 else self._since_mark()
        else:
            return self._with_argument(code, at)
        return at

    def _called(self, target: Any, args: Any) -> Any:
        if type(args) is not tuple:
            raise TypeError
        if target is _ENCODE and args and type(args[0]) is str:
            self._bytes_left -= len(args[0])
            if self._bytes_left < 0:
                raise Refused("it makes more bytes than it holds")
            return args[0].encode("latin-1")
        return b"" if type(target) is Name and target == _BYTES and not args else Call(target, args)

    def _with_argument(self, code: int, at: int) -> int:
        data, push = self._data, self._stack.append
        if width := _WIDTHS.get(code):
            start = at + width
            end = start + int.from_bytes(data[at:start], "little")
            if end > len(data):
                raise IndexError
            if code in _INTEGERS and end - start > _LONGEST_INTEGER:
                push(Call(Name("builtins", "int"), (f"{end - start:,} bytes long",)))
            elif code in _INTEGERS:
                push(int.from_bytes(data[start:end], "little", signed=True))
            else:
                push(str(data[start:end], "utf-8", "surrogatepass") if code in _TEXTS else data[start:end])
            return end
        if code == 0x4D:  # BININT2
            push(int.from_bytes(data[at : at + 2], "little"))
            return at + 2
        if code in (0x4A, 0x47):  # BININT, BINFLOAT
            push((_int32 if code == 0x4A else _float)(data, at)[0])
            return at + (4 if code == 0x4A else 8)
        if code == 0x63:  # GLOBAL
            middle = data.index(b"\n", at)
            end = data.index(b"\n", middle + 1)
            push(_name(data[at:middle].decode(), data[middle + 1 : end].decode()))
            return end + 1
        if code in (0x80, 0x95):  # PROTO, FRAME
            return at + (1 if code == 0x80 else 8)
        raise Refused(f"it is damaged, or has an instruction that lgi does not follow ({code:#04x})")


def _name(module: object, name: object) -> Name:
    if type(module) is not str or type(name) is not str:
        raise TypeError
    named = Name(_OLD_MODULES.get(module, module), name)
    return _ENCODE if named == _ENCODE else named


def _set(target: Any, added: list[Any]) -> None:
    if len(added) % 2:
        raise TypeError
    if type(target) is Call:
        target.entries = target = Pairs() if target.entries is None else target.entries
    if type(target) is not Pairs:
        raise TypeError
    target.extend(added)


def _append(target: Any, added: list[Any]) -> None:
    if type(target) is Call:
        target.items = target = [] if target.items is None else target.items
    if type(target) is not list:
        raise TypeError
    target.extend(added)
