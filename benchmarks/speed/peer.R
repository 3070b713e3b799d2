# Prints the seconds that a call takes on the answers `d`: Rscript peer.R ANSWERS MODEL CALL
suppressMessages({library(lavaan); library(semTools); library(psych); library(GPArotation)})
options(warn = -1)
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv(arguments[1])
model <- arguments[2]

wlsmv <- function(model, d, ...) lavaan::cfa(model, d, ordered = TRUE, std.lv = TRUE, ...)
polychorics <- function(d) unclass(lavCor(d, ordered = TRUE, missing = "pairwise"))
resampled_omega <- function() try(silent = TRUE, {
  fit <- wlsmv(model, d[sample(nrow(d), replace = TRUE), ], se = "none", test = "none")
  compRelSEM(fit, ord.scale = TRUE, obs.var = FALSE)
})
reported <- function(fit) list(fitMeasures(fit), parameterEstimates(fit, standardized = TRUE))
invariance <- function() {
  steps <- c("", "thresholds", "loadings", "intercepts")
  fits <- lapply(1:4, function(last) measEq.syntax(model, data = d, ordered = setdiff(names(d), "gender"),
    group = "gender", parameterization = "delta", ID.fac = "std.lv", ID.cat = "Wu.Estabrook.2016",
    group.equal = steps[1:last], return.fit = TRUE))
  lapply(fits, fitMeasures, c("chisq.scaled", "cfi.scaled", "tli.scaled", "rmsea.scaled", "srmr"))
  lapply(2:4, function(step) lavTestLRT(fits[[step - 1]], fits[[step]]))
}
seconds <- function() system.time(capture.output(eval(str2lang(arguments[3]))))[["elapsed"]]

set.seed(0)
first <- seconds()
# R compiles a package's code on first use, which should not count against a quick call.
cat(if (first < 5) min(first, seconds()) else first)
