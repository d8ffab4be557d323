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
jsonlite::write_json(list(version = R.version.string, old = old, new = new, cases = cases,
                          holed = holed, gaps = gaps),
                     "model_matrix.json", digits = 11, auto_unbox = TRUE)
