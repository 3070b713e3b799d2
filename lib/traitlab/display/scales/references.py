"""The works that a validation's Method section cites."""

from traitlab.display.scales.word import italic

# By how the text cites them. Stars enclose italics.
_WORKS = {
    "Asparouhov & Muthén, 2009": (
        "Asparouhov, T., & Muthén, B. (2009). Exploratory structural equation modeling. "
        "*Structural Equation Modeling, 16*(3), 397–438."
    ),
    "Asparouhov & Muthén, 2010": (
        "Asparouhov, T., & Muthén, B. (2010). *Simple second order chi-square correction* "
        "[Technical appendix]. Muthén & Muthén."
    ),
    "Chen, 2007": (
        "Chen, F. F. (2007). Sensitivity of goodness of fit indexes to lack of measurement "
        "invariance. *Structural Equation Modeling, 14*(3), 464–504."
    ),
    "Cronbach, 1951": (
        "Cronbach, L. J. (1951). Coefficient alpha and the internal structure of tests. "
        "*Psychometrika, 16*(3), 297–334."
    ),
    "Feldt, 1965": (
        "Feldt, L. S. (1965). The approximate sampling distribution of Kuder-Richardson "
        "reliability coefficient twenty. *Psychometrika, 30*(3), 357–370."
    ),
    "Fornell & Larcker, 1981": (
        "Fornell, C., & Larcker, D. F. (1981). Evaluating structural equation models with "
        "unobservable variables and measurement error. *Journal of Marketing Research, 18*(1), "
        "39–50."
    ),
    "Green & Yang, 2009": (
        "Green, S. B., & Yang, Y. (2009). Reliability of summed item scores using structural "
        "equation modeling: An alternative to coefficient alpha. *Psychometrika, 74*(1), 155–167."
    ),
    "Henseler et al., 2015": (
        "Henseler, J., Ringle, C. M., & Sarstedt, M. (2015). A new criterion for assessing "
        "discriminant validity in variance-based structural equation modeling. *Journal of the "
        "Academy of Marketing Science, 43*(1), 115–135."
    ),
    "Horn, 1965": (
        "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. "
        "*Psychometrika, 30*(2), 179–185."
    ),
    "Hu & Bentler, 1999": (
        "Hu, L., & Bentler, P. M. (1999). Cutoff criteria for fit indexes in covariance structure "
        "analysis: Conventional criteria versus new alternatives. *Structural Equation Modeling, "
        "6*(1), 1–55."
    ),
    "McDonald, 1999": ("McDonald, R. P. (1999). *Test theory: A unified treatment*. Erlbaum."),
    "Meredith, 1993": (
        "Meredith, W. (1993). Measurement invariance, factor analysis and factorial invariance. "
        "*Psychometrika, 58*(4), 525–543."
    ),
    "Muthén, 1984": (
        "Muthén, B. (1984). A general structural equation model with dichotomous, ordered "
        "categorical, and continuous latent variable indicators. *Psychometrika, 49*(1), 115–132."
    ),
    "Roemer et al., 2021": (
        "Roemer, E., Schuberth, F., & Henseler, J. (2021). HTMT2–An improved criterion for "
        "assessing discriminant validity in structural equation modeling. *Industrial Management & "
        "Data Systems, 121*(12), 2637–2650."
    ),
    "Samejima, 1969": (
        "Samejima, F. (1969). *Estimation of latent ability using a response pattern of graded "
        "scores* (Psychometric Monograph No. 17). Psychometric Society."
    ),
    "Savalei, 2021": (
        "Savalei, V. (2021). Improving fit indices in structural equation modeling with "
        "categorical data. *Multivariate Behavioral Research, 56*(3), 390–407."
    ),
    "Wu & Estabrook, 2016": (
        "Wu, H., & Estabrook, R. (2016). Identification of confirmatory factor analysis models of "
        "different levels of invariance for ordered categorical outcomes. *Psychometrika, 81*(4), "
        "1014–1045."
    ),
    "Yuan & Bentler, 2000": (
        "Yuan, K.-H., & Bentler, P. M. (2000). Three likelihood-based methods for mean and "
        "covariance structure analysis with nonnormal missing data. *Sociological Methodology, "
        "30*(1), 165–200."
    ),
}


def references(text: str) -> list[str]:
    """The entries, in APA's form and order, of the works that `text` cites."""
    entries = (entry.split("*") for cited, entry in _WORKS.items() if cited in text)
    return [f"{before}{italic(source)}{after}" for before, source, after in entries]
