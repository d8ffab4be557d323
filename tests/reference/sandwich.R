# Writes sandwich.json: a small panel, and the covariances that R's sandwich package gives for it.
#   Rscript tests/reference/sandwich.R
library(sandwich)
set.seed(1)
n <- 120
data <- data.frame(
  firm = sample(14, n, replace = TRUE), year = sample(12, n, replace = TRUE),
  x = runif(n, -2, 2), g = sample(c("a", "b", "c"), n, replace = TRUE),
  w = runif(n, 1, 2), count = sample(3, n, replace = TRUE)
)
data$x <- data$x + runif(14, -1, 1)[data$firm] + runif(12, -1, 1)[data$year]
# Bounded errors, so that no row is flagged.
data$y <- 1 + 2 * data$x + 3 * (data$g == "b") + runif(n, -1, 1) +
  runif(14, -0.6, 0.6)[data$firm] + runif(12, -0.6, 0.6)[data$year]
data[] <- lapply(data, function(column) if (is.double(column)) round(column, 4) else column)

plain <- lm(y ~ x + g, data)
weighted <- lm(y ~ x + g, data, weights = w)
repeated <- lm(y ~ x + g, data[rep(seq_len(n), data$count), ])
simple <- lm(y ~ x, transform(data, y = y - 3 * (g == "b")))
firms <- rep(data$firm, data$count)
covariances <- list(
  hc3 = vcovHC(plain, type = "HC3"),
  hc3_weighted = vcovHC(weighted, type = "HC3"),
  hc3_repeated = vcovHC(repeated, type = "HC3"),
  firm = vcovCL(plain, cluster = data$firm),
  firm_weighted = vcovCL(weighted, cluster = data$firm),
  firm_repeated = vcovCL(repeated, cluster = firms),
  firm_hc3 = vcovCL(plain, cluster = data$firm, type = "HC3"),
  firm_year = vcovCL(simple, cluster = data[c("firm", "year")]),
  hac_4 = NeweyWest(plain, lag = 4, prewhite = FALSE, adjust = TRUE),
  hac_9 = NeweyWest(plain, lag = 9, prewhite = FALSE, adjust = TRUE)
)
jsonlite::write_json(
  list(
    version = as.character(packageVersion("sandwich")), data = as.list(data),
    covariances = lapply(covariances, unname)
  ),
  "tests/reference/sandwich.json", digits = I(17), auto_unbox = TRUE
)
