# Writes trimmed_objectives.csv: the raw objectives of robustbase and robustHD on the bundled data.
# Run from this folder: Rscript trimmed_objectives.R
library(robustHD)
responses <- c(education = "Y", hbk = "Y", salinity = "Y", stackloss = "stack.loss",
               starsCYG = "log.light", telef = "Calls", wood = "y")
rows <- list()
for (name in names(responses)) {
  data <- read.csv(file.path("../../robustsel/datasets/data", paste0(name, ".csv")))
  y <- data[[responses[name]]]
  x <- as.matrix(data[setdiff(names(data), c(responses[name], "State"))])
  record <- function(method, h, lam, coefs) {
    squares <- sort((y - cbind(1, x) %*% coefs)^2)
    objective <- sum(squares[1:h]) + h * lam * sum(abs(coefs[-1]))
    rows[[length(rows) + 1]] <<- data.frame(name, response = responses[name], method, h, lam, objective)
  }
  for (alpha in c(0.5, 0.75)) {
    set.seed(1)
    fit <- ltsReg(x, y, alpha = alpha, mcd = FALSE)
    record("ltsreg", fit$quan, 0, fit$raw.coefficients)
    for (share in c(0.01, 0.1, 0.5)) {
      lam <- signif(share * mad(y) * min(apply(x, 2, sd)), 3)
      fit <- sparseLTS(x, y, lambda = lam, alpha = alpha, normalize = FALSE)
      record("sparselts", fit$quan, lam, coef(fit, fit = "raw"))
    }
  }
}
write.csv(do.call(rbind, rows), "trimmed_objectives.csv", row.names = FALSE)
