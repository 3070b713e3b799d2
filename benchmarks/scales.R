# R's values for the random cases of scales.py: Rscript scales.R FOLDER
suppressMessages({library(lavaan); library(semTools); library(mirt); library(jsonlite)})
options(warn = -1)
folder <- commandArgs(trailingOnly = TRUE)[1]

graded <- function(d, case) {
  fit <- mirt(d, 1, "graded", verbose = FALSE, TOL = 1e-5, technical = list(NCYCLES = 5000, message = FALSE))
  stopifnot(extract.mirt(fit, "converged"))
  items <- coef(fit, IRTpars = TRUE, simplify = TRUE)$items
  list(log_likelihood = as.numeric(logLik(fit)), parameters = unname(items), names = colnames(items),
       information = testinfo(fit, matrix(-2:2)), scores = unname(fscores(fit, response.pattern = d[1:10, ])[, c("F1", "SE_F1")]))
}

# lavPredict wants every category in its new data, and is too slow for all rows.
first_scores <- function(fit, d, n) {
  rows <- sort(unique(c(1:n, unlist(lapply(d, function(item) which(!duplicated(item)))))))
  unname(unclass(lavPredict(fit, newdata = d[rows, ]))[1:n, ])
}

factors <- function(d, case) {
  options <- if (case$continuous) list(estimator = "MLR") else list(ordered = TRUE)
  fit <- do.call("cfa", c(list(case$model, d, std.lv = TRUE, orthogonal = case$kind == "bifactor"), options))
  stopifnot(lavInspect(fit, "converged"), lavInspect(fit, "post.check"))
  higher <- if (case$kind == "second order") "G" else character(0)
  result <- list(omega = as.list(compRelSEM(fit, obs.var = FALSE, higher = higher)))
  if (case$kind == "correlated") {
    result$ave <- as.list(unclass(AVE(fit, obs.var = FALSE)))
    result$htmt <- unname(unclass(htmt(case$model, d, ordered = if (!case$continuous) names(d))))
    result$scores <- first_scores(fit, d, 10)
  }
  result
}

for (path in list.files(folder, "case.json$", full.names = TRUE)) {
  case <- read_json(path)
  d <- read.csv(sub("case.json$", "answers.csv", path))
  result <- tryCatch((if (case$kind == "graded") graded else factors)(d, case),
                     error = function(e) list(error = conditionMessage(e)))
  write_json(result, sub("case.json$", "r.json", path), auto_unbox = TRUE, digits = 10, na = "null")
}
