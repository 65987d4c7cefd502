# Rebuilds psymeter's confirmatory fits with lavaan, from the files beside this folder, and prints them as CSV.
#
#     Rscript r/validity.R
#
# In an R session, set the working directory to the export and source("r/validity.R"); the result is `fits`.
# Compare with data/validity_fit.csv and data/validity_invariance.csv. lavaan gives indices for an improper solution,
# which psymeter leaves empty; `proper` marks them here.

suppressPackageStartupMessages(library(lavaan))

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
export <- if (length(script) == 1) file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "..") else "."
indices <- c("chisq", "df", "cfi", "tli", "rmsea", "srmr")
constraints <- list(configural = "", metric = "loadings", scalar = c("loadings", "intercepts"))

# Every cell is read as text, so that a name is never taken for a number, a missing value or code.
read_text <- function(file) {
  read.csv(file.path(export, "data", file), colClasses = "character", na.strings = character(), encoding = "UTF-8")
}

# The subscales as correlated factors.
model_of <- function(items) {
  own <- strsplit(items$factors, " ")
  lines <- sapply(unique(unlist(own)), function(factor) {
    paste(factor, "=~", paste(items$column[sapply(own, is.element, el = factor)], collapse = " + "))
  })
  paste(lines, collapse = "\n")
}

fit_row <- function(model, answers, ...) {
  row <- data.frame(n = nrow(answers), as.list(setNames(rep(NA_real_, length(indices)), indices)), proper = FALSE)
  capture.output(fit <- tryCatch(suppressWarnings(cfa(model, answers, ...)), error = function(error) NULL))
  if (!is.null(fit) && lavInspect(fit, "converged")) {
    row[indices] <- as.list(fitMeasures(fit, indices))
    row$proper <- suppressWarnings(lavInspect(fit, "post.check"))
  }
  row
}

fit_file <- function(items) {
  rows <- read_text(items$file[1])
  rows[items$column] <- lapply(rows[items$column], as.numeric)
  rows <- rows[rows$kind != "subject" & complete.cases(rows[items$column]), ]
  people <- rows[rows$kind == "person", ]
  model <- model_of(items)
  naming <- c("kind", "population", "model", "form", "mode", "scoring")
  sample_of <- do.call(paste, c(rows[naming], sep = "\r"))
  found <- list()
  for (sample in split(rows, match(sample_of, sample_of))) {
    named <- function(level, row) cbind(instrument = items$instrument[1], sample[1, naming], level, row)
    found <- c(found, list(named("single", fit_row(model, sample))))
    if (nrow(people) > 0 && sample$kind[1] == "persona") {
      for (level in names(constraints)) {
        row <- fit_row(model, rbind(people, sample), group = "kind", group.equal = constraints[[level]])
        found <- c(found, list(named(level, row)))
      }
    }
  }
  do.call(rbind, found)
}

codebook <- read_text("codebook.csv")
items <- codebook[codebook$factors != "", ]
fits <- do.call(rbind, lapply(split(items, items$file), fit_file))
write.csv(fits, stdout(), row.names = FALSE, na = "")
