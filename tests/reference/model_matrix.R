# Stores R's model matrices, on fitted and on new data. Run from this folder.
library(splines)
set.seed(1)
frame <- function(n, reach) data.frame(
  y = round(runif(n, 1, 9), 2), a = round(runif(n, 2 - reach, 5 + reach), 2), b = round(rnorm(n), 2),
  k = rep_len(c(2, 10, 1), n), g = rep_len(c("u", "v", "w", "v", "u"), n), h = rep_len(c("p", "q"), n))
old <- frame(20, 0); new <- frame(6, 1.5)
right <- c(".", ". - a", ".^2", ". - 1", "(a + b)^2", "(a + b + g)^3 - a:b", "a %in% g", "g/a", "g/h",
  "g/h/a", "(g + h)/a", "g + h %in% g", "0 + g", "0 + g + h", "0 + a + g", "g:h", "0 + g:h", "a:g",
  "a + a:g", "g + a:g", "g*h", "0 + g*h", "g*h*a", "a:g + b:g", "a:g + a:h", "0 + a:g + h", "h + g:h",
  "a:b + a:b:g", "b:a + a", "-1 + a", "a - 1 + 1", "a + a", "a:a", "a^2", "1", "a*b - a", "g*h - g",
  "I(a^2) + I(k^2)", "I(-a^2)", "I(2^-b)", "I(a - b - k)", "I(a/b*k)", "I(k %% 3)", "I(-k %/% 3)",
  "I(a > 3)", "0 + I(a > 3)", "I(a > 3 & b < 0):k", "I(g == 'u')", "I(k %in% 1:2)", "I(k %in% 2:1)",
  "I(g %in% c('u', 'w'))", "ifelse(b > 0, a, 0)", "pmax(a, 3)", "pmax(a, b, k)", "pmin(a, 3, k)",
  "factor(k)", "as.factor(k)*a", "factor(k, levels = c(10, 2, 1))", "relevel(factor(g), ref = 'w')",
  "relevel(factor(g), 2)", "relevel(factor(k), ref = '10')", "poly(a, 3)", "poly(a, degree = 2):g",
  "poly(a, 2, raw = TRUE)", "poly(a, 2)*poly(b, 2)", "scale(a)", "scale(a, center = FALSE)",
  "scale(a, scale = FALSE)", "scale(a, center = 1, scale = 2)", "scale(cbind(a, b))", "bs(a)", "bs(a, df = 6)",
  "bs(a, knots = c(3, 4), degree = 2)", "bs(a, df = 5, intercept = TRUE)", "bs(a, 4, degree = 1)",
  "ns(a)", "ns(a, 4)", "ns(a, knots = 3, Boundary.knots = c(2.5, 4.5))", "ns(a, 3, intercept = TRUE)",
  "ns(log(a), 2):h", "log(a) + log2(a) + log10(a) + log1p(a)", "log(a, 3) + log(a, base = 5)",
  "sqrt(a) + exp(b) + abs(b)", "a + offset(b)", "offset(log(a)) + offset(b) + g", "cbind(a, b)",
  "(a + b + k + h)^3", "(a:b + k + h)^2", "(g*h)^2", "as.character(h)", "splines::ns(a, 2)", "(a + b)^2*(k + h:g)", "(a + b):(g + h)", "(a + b)*(g + h)", "a*b/k",
  "(a + b) %in% g", "a/(b + k)", "a*b*k - a:b:k", ".:h", ".*h - k", "(. - g)^2", ". - (a + b)",
  "a - (b - 1)", "0 + a - 0", "a + 0 + 1", "0 + h:a + g", "g:h + g:a", "a + g:h:a", "0 + g/a",
  "h*poly(a, 2)", "0 + ns(a, 2):g", ". + log(a) - a", ". + offset(b)", "cut(b, c(-Inf, 0, 0.5, Inf))",
  "cut(k, 2)", "cut(k, c(1, 2, 10), include.lowest = TRUE)",
  "cut(k, c(1, 2, 10), right = FALSE, include.lowest = TRUE)", "interaction(g, h)",
  "interaction(h, k):a", "factor(k, c(1, 2, 10), c('lo', 'mid', 'hi'))", "factor(a > 3)",
  "ifelse(b > 0, 'up', 'down')", "ifelse(k - 2, a, b)", "I(k %in% c(1:2, 7))", "I(!(a > 3) | h == 'p')",
  "as.numeric(g == 'u')", "as.integer(b * 3)", "round(a, 1) + floor(b) + ceiling(a)", "sin(2*pi*a)",
  "I((a > 3) * (a - 3))", "I(-2^2 * a)", "I(a^b^2 / 100)", "I(1e-1 * a + .5 + 2L)",
  "poly(a, 2, raw = T)", "bs(a, knots = quantile(a, c(0.3, 0.6)))")
formulas <- c(paste("y ~", right), "log(y) ~ .", "y - a ~ b", "y/a ~ b", "y ~ a + y", "y - a ~ .")
cases <- lapply(formulas, function(text) suppressWarnings({
  fitted <- model.frame(as.formula(text), old); model <- terms(fitted)
  later <- model.frame(model, new, xlev = .getXlevels(model, fitted))
  list(formula = text, y = I(unname(model.response(fitted))), X = unname(model.matrix(model, fitted)[, , drop = FALSE]),
       new = unname(model.matrix(model, later)[, , drop = FALSE]),
       offset = if (is.null(model.offset(later))) 0 else model.offset(later))
}))
# With gaps, a transform learns from all values of its column, also in rows that are then dropped.
holed <- old; holed$y[2] <- NA; holed$a[5] <- NA; holed$g[9] <- NA
gaps <- lapply(c("y ~ .", "y ~ scale(a) + g", "y ~ ns(a, 3)", "y ~ ifelse(is.na(a), 0, a) + is.na(a)",
                 "y ~ I(b - mean(b)) + I(b / sd(b)):h", "y ~ I(b / mad(b) + var(k) + max(b, k) + sum(k))"),
  function(text) list(formula = text, X = unname(model.matrix(as.formula(text), holed)[, ])))
# Arguments by position and by name, columns of other types, and splines on tied data.
typed <- transform(old, l = b > 0, f = factor(g, c("none", "w", "u", "v")), m = replace(b, c(2, 7), NA),
  capped = pmin(a, 3.5), floored = pmax(a, 3.5), both = pmin(pmax(a, 3), 4),
  day = as.Date("2020-01-01") + k * 1:20, time = as.POSIXct("2020-01-01", "UTC") + 5000 * 1:20)
arguments <- lapply(paste("y ~", c(
  "I(a - mean(a, 0.25))", "I(a - mean(trim = 0.1, b))", "I(a - mean(m, 0.2, TRUE))", "I(a - mean(a, 0.5))",
  "I(a / mad(a, 0))", "I(a / mad(a, 3, 1))", "I(a / mad(constant = 1, x = a))", "I(a * var(a, b))",
  "I(a * var(a, m, TRUE))", "I(a / sum(a, b))", "I(a / sum(m, 1, na.rm = TRUE))", "I(a / sd(m, TRUE))",
  "I(a - median(m, TRUE))", "I(a - min(a, b, 0))", "I(a / max(m, k, na.rm = TRUE))",
  sprintf("I(a - quantile(a, 0.33, type = %d))", 1:9), "I(a - quantile(m, 0.3, TRUE, FALSE, 6))",
  "log(base = 3, a)", "log(x = a)", "sqrt(x = a)", "round(digits = 1, a)", "round(a * 100, -1)",
  "ifelse(no = 0, l, a)", "ifelse(l, TRUE, 0)", "pmin(a, m, na.rm = TRUE)", "pmax(m, 0, na.rm = TRUE)",
  "pmin(a, m)", "poly(x = a, degree = 2)", "poly(degree = 2, a)", "poly(a, 2, simple = TRUE)",
  "scale(x = a, FALSE)", "scale(a, 1, 2)", "scale(scale = FALSE, a, 2)", "ns(df = 3, a)",
  "bs(x = a, 5, NULL, 2)", "ns(a, NULL, 3, FALSE, c(5, 2))", "cut(a, quantile(a))",
  "cut(a, quantile(a), include.lowest = TRUE)", "cut(a, 3, labels = FALSE)", "cut(a, 3, FALSE)",
  "cut(breaks = c(2, 3, 5), a, NULL, FALSE, FALSE, 2)", "cut(a, c(2, 3, 4, 5), c('x', 'y', 'x'))",
  "I(cut(a, 3, c('lo', 'mid', 'hi'), ordered_result = TRUE) > 'lo')", "interaction(g, h, drop = TRUE)",
  "interaction(g, h, lex.order = TRUE)", "interaction(f, l, sep = '_')", "as.character(k)",
  "as.character(l)", "I(as.character(k) == '10')", "as.numeric(as.character(factor(k)))",
  "relevel(factor(f), 2)", "relevel(f, 3)", "relevel(as.factor(f), 3)", "relevel(relevel(f, 'v'), 4)",
  "relevel(ref = 'v', factor(g))", "relevel(factor(l), 'TRUE')", "factor(levels = c('v', 'u', 'w'), g)",
  "factor(k, c(1, 2, 10), c('lo', 'lo', 'hi'))", "factor(ifelse(l, 0.1 + 0.2, ifelse(k > 1, 0.3, 1)))",
  "I(a * !l + 2)", "I(!k - 2)", "I(-a^2 * !l)", "as.numeric(day)", "as.integer(day)",
  "I(as.numeric(time) - 1577836800)", "I(day >= '2020-01-20')", "ns(capped, 3)", "ns(capped, 5)",
  "ns(floored, 4)", "ns(both, 5)", "bs(capped, df = 5)", "bs(floored, df = 6)", "bs(both, 6, degree = 2)")),
  function(text) suppressWarnings(list(formula = text, X = unname(
    model.matrix(as.formula(text), model.frame(as.formula(text), typed, drop.unused.levels = TRUE))[, ]))))
jsonlite::write_json(list(version = R.version.string, old = old, new = new, cases = cases,
                          holed = holed, gaps = gaps, typed = typed, arguments = arguments),
                     "model_matrix.json", digits = 11, auto_unbox = TRUE)
