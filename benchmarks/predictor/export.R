# Write the item correlations of questionnaires in psychTools, psychotools and sjmisc, labelled by text.
# Usage: Rscript export.R OUT_FOLDER [R_LIBRARY]
arguments <- commandArgs(trailingOnly = TRUE)
out <- arguments[1]
.libPaths(c(arguments[-1], .libPaths()))
dir.create(out, showWarnings = FALSE)

read <- function(name, package = "psychTools") {
  store <- file.path(find.package(package), "data", "Rdata")
  if (file.exists(paste0(store, ".rdb"))) lazyLoad(store) else data(list = name, package = package, envir = environment())
  get(name)
}

# psychotools gives the wording only in its help pages.
help_texts <- function(name, pattern, items) {
  page <- paste(as.character(tools::Rd_db("psychotools")[[paste0(name, ".Rd")]]), collapse = "")
  page <- gsub("\\s+", " ", page)
  sapply(items, function(item) sub(sprintf(pattern, item), "\\1", page, perl = TRUE))
}

save_matrix <- function(name, r, texts) {
  dimnames(r) <- list(texts, texts)
  write.csv(round(r, 4), file.path(out, paste0(name, ".csv")), fileEncoding = "UTF-8")
}
save_answers <- function(name, answers, texts) save_matrix(name, cor(answers, use = "pairwise"), texts)

save_answers("EPI", read("epi"), as.character(read("epi.dictionary")$Content))

moods <- read("msqR")
moods <- moods[moods$time == 1, 1:70]
save_answers("MSQ", moods, sprintf("I feel %s.", gsub(".", " ", names(moods), fixed = TRUE)))

adjectives <- sub("Unintlligent", "Unintelligent", read("bfi.adjectives.dictionary")$Item)
save_answers("adjectives", read("big5.100.adjectives")[-(1:2)], sprintf("I am %s.", tolower(adjectives)))

doing <- tolower(sub("^To ", "", read("Athenstaedt.dictionary")$Item[2:75]))
doing <- gsub("\\b(ones|your|own)\\b", "my", doing)
save_answers("activities", read("Athenstaedt")[paste0("V", 1:74)], sprintf("I often %s.", doing))

gratitude <- read("YouthGratitude", "psychotools")[4:28]
reversed <- c(paste0("losd_", 2:6), "gq6_3", "gq6_6")
gratitude[reversed] <- -gratitude[reversed]
texts <- help_texts("YouthGratitude", "^.*\\\\item\\{%s\\}\\{(.*?)( \\(Reverse scored.\\))?\\}.*$", names(gratitude))
save_answers("gratitude", gratitude, sub("^(\\w+)\\.$", "I feel \\L\\1.", texts, perl = TRUE))

beliefs <- read("ConspiracistBeliefs2016", "psychotools")$resp
texts <- help_texts("ConspiracistBeliefs2016", "^.*Q%s:.*?([A-Z].*?\\.).*$", 1:15)
save_answers("conspiracy", unclass(beliefs), texts)

# The rest is never trained on, and serves to calibrate. Each row also names its item's scale.
dir.create(file.path(out, "left_out"), showWarnings = FALSE)
save_scales <- function(name, r, texts, scales) {
  table <- data.frame(text = texts, scale = scales, round(r, 4))
  write.csv(table, file.path(out, "left_out", paste0(name, ".csv")), row.names = FALSE, fileEncoding = "UTF-8")
}
pairwise <- function(answers) cor(answers, use = "pairwise")

keys <- read("GERAS.keys")[1:6]
scales <- setNames(rep(names(keys), lengths(keys)), unlist(keys))
frames <- c(pers = "I am %s.", cog = "I am good at this: %s.", act = "I enjoy %s.")
glosses <- sub("^to ", "", tolower(read("GERAS.dictionary")[names(scales), "English"]))
save_scales("GERAS", pairwise(read("GERAS.items")[names(scales)]), sprintf(frames[sub("..", "", scales)], glosses), scales)

states <- read("sai")
states <- states[states$time == 1, 4:23]
words <- sub("worrying", "worried about what may go wrong", gsub(".", " ", names(states), fixed = TRUE))
save_scales("sai", pairwise(states), sprintf("Right now I feel %s.", words), "State anxiety")

carers <- read("efc", "sjmisc")
carers <- carers[grep("cop[0-9]", names(carers))]
impact <- ifelse(1:9 %in% 2:7, "Negative impact", "Positive value")
save_scales("COPE", pairwise(carers), sapply(carers, attr, "label"), impact)

reactions <- read("VerbalAggression", "psychotools")$resp
events <- c("a bus fails to stop for me", "I miss a train because a clerk misinformed me",
            "the shop closes just as I am about to enter", "an operator cuts off my call")
plan <- expand.grid(mode = c("want to ", ""), act = c("curse", "scold", "shout"), event = events)
save_scales("aggression", pairwise(reactions), with(plan, sprintf("When %s, I %s%s.", event, mode, act)), ifelse(plan$mode == "", "Do", "Want"))
