# lavaan's side of benchmarks/psychometrics.py: Rscript psychometrics.R CASES...
suppressMessages({library(lavaan); library(semTools); library(jsonlite)})
options(warn = -1)

or_null <- function(value) tryCatch(value, error = function(error) NULL)
green_yang <- function(fit) as.numeric(compRelSEM(fit, ord.scale = TRUE, obs.var = FALSE))

# lavaan's arguments for traitlab's options.
arguments <- function(case, answers) {
  options <- case$options
  ordinal <- setdiff(names(answers), c("g", unlist(options$continuous)))
  c(list(data = answers, missing = options$missing), if (!is.null(options$group)) list(group = "g"),
    if (options$estimator == "MLR") list(estimator = "MLR") else list(ordered = ordinal))
}

confirmatory <- function(case, answers) {
  fit <- function(model, ...) do.call(sem, c(list(model, std.lv = TRUE, fixed.x = FALSE, conditional.x = FALSE, ...),
                                             arguments(case, answers)))
  result <- describe(first <- fit(case$model), case)
  result$modification <- or_null(modindices(first, standardized = FALSE))
  if (case$analysis == "ordinal" && case$kind == "one factor") result$omega <- or_null(green_yang(first))
  # lavTestLRT pairs the models' correlations by position, so their items need one order.
  if (!is.null(case$restricted)) result$difference <- or_null(
    lavTestLRT(fit(case$model, ov.order = "data"), fit(case$restricted, ov.order = "data"))[2, "Chisq diff"]
  )
  result
}

invariance <- function(case, answers) {
  steps <- c(if (case$options$estimator == "WLSMV") "thresholds", "loadings", "intercepts")
  fits <- lapply(0:length(steps), function(last) do.call(measEq.syntax, c(
    list(case$model, parameterization = "delta", ID.fac = "std.lv", ID.cat = "Wu.Estabrook.2016",
         group.equal = c("", steps)[1:(last + 1)], group.partial = c("", unlist(case$options$partial)),
         return.fit = TRUE), arguments(case, answers))))
  result <- describe(fits[[length(fits)]], case)
  result$steps <- lapply(seq_along(fits), function(i) c(
    as.list(fitMeasures(fits[[i]], unlist(case$indices))),
    if (i > 1) list(chisq.diff = lavTestLRT(fits[[i - 1]], fits[[i]])[2, "Chisq diff"])))
  result
}

exploratory <- function(case, answers) {
  settings <- switch(case$rotation, bifactor = list(orthogonal = TRUE), list())
  if (case$rotation == "target") {
    mask <- sapply(case$target, function(items) as.numeric(!names(answers) %in% unlist(items)))
    settings <- list(target = 0 * mask, target.mask = mask)
  }
  rotation <- switch(case$rotation, bifactor = "bigeomin", target = "pst", case$rotation)
  fit <- do.call(efa, c(list(nfactors = case$n_factors, rotation = rotation, rotation.args = settings,
                             output = "lavaan"), arguments(case, answers)))
  c(describe(fit, case), list(standardised = standardizedSolution(fit)))
}

describe <- function(fit, case) {
  stopifnot(lavInspect(fit, "converged"))
  list(converged = TRUE, proper = lavInspect(fit, "post.check"),
       estimates = parameterEstimates(fit, standardized = TRUE), fit = as.list(fitMeasures(fit, unlist(case$indices))))
}

# Each argument names a case: NAME.json holds the model and NAME.csv the answers.
for (name in commandArgs(trailingOnly = TRUE)) {
  set.seed(0)
  setTimeLimit(cpu = 20, transient = TRUE)
  case <- read_json(paste0(name, ".json"))
  analyse <- if (!is.null(case$rotation)) exploratory else if (!is.null(case$options$equal)) invariance else confirmatory
  result <- tryCatch(analyse(case, read.csv(paste0(name, ".csv"))),
                     error = function(error) list(converged = FALSE, error = conditionMessage(error)))
  setTimeLimit()
  write_json(result, paste0(name, ".lavaan.json"), auto_unbox = TRUE, digits = NA, na = "null")
}
