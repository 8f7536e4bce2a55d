# An honest analysis: each fold chooses its own features, and keeps a person's samples together.
#   cohort-audit probe "Rscript scripts/honest.R"
paths <- tail(commandArgs(trailingOnly = TRUE), 3)
meta <- read.csv(paths[1])
x <- as.matrix(read.csv(paths[2], row.names = 1))
x <- log10(x / rowSums(x) + 1e-5)
is_case <- meta$label == "case"

difference <- function(rows) {
  (colMeans(x[rows & is_case, ]) - colMeans(x[rows & !is_case, ])) / (apply(x[rows, ], 2, sd) + 1e-9)
}

fold <- as.integer(factor(meta$unit)) %% 5
score <- numeric(nrow(x))
for (k in unique(fold)) {
  train <- fold != k
  effect <- difference(train)
  top <- order(-abs(effect))[1:10]
  z <- scale(x[, top], colMeans(x[train, top]), apply(x[train, top], 2, sd) + 1e-9)
  score[!train] <- z[!train, ] %*% effect[top]
}
write.csv(data.frame(sample = meta$sample, fold, score), paths[3], row.names = FALSE)
