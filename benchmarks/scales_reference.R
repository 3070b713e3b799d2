# Writes tests/psychometrics/scales_reference.json. Run from the repository's root.
suppressMessages({library(lavaan); library(semTools); library(mirt); library(jsonlite)})
bfi <- psych::bfi
for (item in c("A1", "C4", "C5")) bfi[[item]] <- 7 - bfi[[item]]
scale_of <- function(letter) paste(letter, "=~", paste0(letter, 1:5, collapse = " + "))
items <- c(outer(1:5, c("A", "C", "N"), function(i, letter) paste0(letter, i)))
three <- paste(sapply(c("A", "C", "N"), scale_of), collapse = "\n")
omegas <- function(fit, ...) as.list(compRelSEM(fit, obs.var = FALSE, ...))

ordinal <- cfa(three, bfi, ordered = TRUE, std.lv = TRUE)
continuous <- cfa(three, bfi, estimator = "MLR", std.lv = TRUE)
predicted <- lavPredict(continuous, se = "standard")
nested <- paste(scale_of("A"), scale_of("C"), paste("G =~", paste(items[1:10], collapse = " + ")), sep = "\n")
higher <- paste(three, "G =~ A + C + N", sep = "\n")
graded <- mirt(bfi[, items[11:15]], 1, "graded", SE = TRUE, verbose = FALSE, TOL = 1e-6)
errors <- coef(graded, IRTpars = TRUE, printSE = TRUE)

write_json(list(
  ordinal_scores = unname(unclass(lavPredict(ordinal, newdata = na.omit(bfi[1:150, items])))[1:8, ]),
  continuous = list(omega = omegas(continuous), scores = unname(predicted[1:8, ]), errors = c(attr(predicted, "se")[[1]][1, ])),
  bifactor = list(model = nested, omega = omegas(cfa(nested, bfi, ordered = TRUE, std.lv = TRUE, orthogonal = TRUE), return.total = TRUE)),
  second_order = list(model = higher, omega = omegas(cfa(higher, bfi, ordered = TRUE, std.lv = TRUE), higher = "G")),
  graded_errors = unname(t(sapply(items[11:15], function(item) errors[[item]]["SE", ]))),
  skew = unname(psych::skew(bfi[, items[11:15]], type = 2)), kurtosis = unname(psych::kurtosi(bfi[, items[11:15]], type = 2))
), "tests/psychometrics/scales_reference.json", auto_unbox = TRUE, digits = 6)
