/** Index expressions, as `Placement.describe()` writes them. They mean what they mean in Python. */

export type Op = "+" | "-" | "*" | "//" | "%" | "min" | "max" | "<" | "==" | "&" | "|" | "^";
export type Expr = number | string | readonly [Op, Expr, Expr];
export type Env = Readonly<Record<string, number>>;

const APPLY: Record<Op, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "//": (a, b) => Math.floor(a / b),
  "%": (a, b) => a - Math.floor(a / b) * b,
  min: Math.min,
  max: Math.max,
  "<": (a, b) => Number(a < b),
  "==": (a, b) => Number(a === b),
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
};

export function evaluate(expr: Expr, env: Env): number {
  if (typeof expr === "number") return expr;
  if (typeof expr === "string") {
    if (!Object.hasOwn(env, expr)) throw new Error(`the index expression has no value for ${expr}`);
    return env[expr];
  }
  return APPLY[expr[0]](evaluate(expr[1], env), evaluate(expr[2], env));
}

/** `evaluate` for hot loops: a name is looked up once, as a slot in an array of values. */
export function compile(expr: Expr, names: readonly string[]): (slots: Float64Array) => number {
  if (typeof expr === "number") return () => expr;
  if (typeof expr === "string") {
    const slot = names.lastIndexOf(expr);
    if (slot < 0) throw new Error(`the index expression has no value for ${expr}`);
    return (slots) => slots[slot];
  }
  const [apply, a, b] = [APPLY[expr[0]], compile(expr[1], names), compile(expr[2], names)];
  return (slots) => apply(a(slots), b(slots));
}

const PRECEDENCE = {
  "<": 1,
  "==": 1,
  "|": 2,
  "^": 3,
  "&": 4,
  "+": 5,
  "-": 5,
  "*": 6,
  "//": 6,
  "%": 6,
};

/** The expression as Python source, with the names that `env` knows replaced by their values. */
export function format(expr: Expr, env: Env = {}, outer = 0): string {
  if (typeof expr === "number") return String(expr);
  if (typeof expr === "string") return Object.hasOwn(env, expr) ? String(env[expr]) : expr;
  const [op, a, b] = expr;
  if (op === "min" || op === "max") return `${op}(${format(a, env)}, ${format(b, env)})`;
  const level = PRECEDENCE[op];
  const left = format(a, env, level === 1 ? 2 : level); // Python would chain comparisons
  const right = format(b, env, level + 1);
  const text = op === "*" ? `${left}*${right}` : `${left} ${op} ${right}`;
  return level < outer ? `(${text})` : text;
}
