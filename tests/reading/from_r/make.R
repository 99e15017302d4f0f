# Writes the files of this folder, from made-up counts: Rscript make.R
# Each run writes what the installed packages can. The files come from Seurat 3.2.3,
# SeuratObject 4.1.3 with SingleCellExperiment 1.20, and Seurat 5.5.1.
library(Matrix)
genes <- c("ACTB", "MYOG", "CDK1", "NKX2-5", "GAPDH")
cells <- c("007", "AAAC-1", "c3", "Zelle-\u00e4", "c5", "c6")
dense <- matrix(as.integer((1:30 * 7) %% 5 * (1:30 %% 4)), 5, dimnames = list(genes, cells))
counts <- as(dense * 1, "CsparseMatrix")
labels <- data.frame(
  day = factor(c("D10", "D2", "D0", NA, "D2", "D10")),
  type = factor(rep(c("stem", "neuron"), 3), c("stem", "neuron"), ordered = TRUE),
  hours = c(240L, 48L, 0L, NA, 48L, 240L),
  note = c("NA", "1.10", NA, "a", "b", "c"),
  row.names = cells, stringsAsFactors = FALSE
)
places <- matrix(1:12 / 2, 6, dimnames = list(cells, c("UMAP_1", "UMAP_2")))
has <- function(package) requireNamespace(package, quietly = TRUE)

suppressMessages(if (has("Seurat")) library(Seurat) else library(SeuratObject))
found <- CreateSeuratObject(counts, meta.data = labels)
version <- packageVersion(if (has("Seurat")) "Seurat" else "SeuratObject")$major
if (has("Seurat")) found <- NormalizeData(found, verbose = FALSE)
found[["ADT"]] <- CreateAssayObject(counts[1:2, ] + 9)
found[["umap"]] <- CreateDimReducObject(places, key = "UMAP_", assay = "RNA")
Idents(found) <- "type"
DefaultAssay(found) <- "ADT"
found@misc$code <- eval(quote(function(x) x), globalenv())
saveRDS(found, paste0("seurat", version, ".rds"))

if (version == 5) {
  # Two samples whose cells alternate, and whose genes differ in order and number.
  first <- CreateSeuratObject(counts[5:1, c(1, 3, 5)], meta.data = labels[c(1, 3, 5), ])
  second <- CreateSeuratObject(counts[-5, c(2, 4, 6)], meta.data = labels[c(2, 4, 6), ])
  saveRDS(NormalizeData(merge(first, second), verbose = FALSE), "seurat5_merged.rds")
  found[["RNA"]] <- split(found[["RNA"]], f = found$type)
  save(found, file = "seurat5_split.rda", compress = "xz")

  found[["RNA"]]$counts_raw <- counts * 2
  found@meta.data <- found@meta.data[6:1, ]
  other <- data.frame(day = "other", row.names = cells[1])
  save(found, other, file = "seurat5_untidy.rda")
  second <- DietSeurat(NormalizeData(second, verbose = FALSE), layers = "data")
  saveRDS(merge(first, second), "seurat5_lacking.rds")
}
if (has("SingleCellExperiment")) {
  suppressMessages(library(SingleCellExperiment))
  sce <- SingleCellExperiment(
    list(logcounts = log1p(dense), counts = counts),
    colData = labels, rowData = data.frame(id = paste0("id", 1:5)), reducedDims = list(UMAP = places)
  )
  saveRDS(sce, "sce.rds")
  counts(sce) <- DelayedArray::DelayedArray(counts(sce))
  logcounts(sce) <- NULL
  saveRDS(sce, "delayed.rds")

  backwards <- labels[6:1, ]
  save(counts, backwards, file = "sparse_and_cells.rda", compress = "bzip2")
  saveRDS(dense, "dense.rds", compress = FALSE, version = 2)
  saveRDS(t(dense), "cells_in_rows.rds")
  saveRDS(as(counts, "TsparseMatrix"), "triplets.rds")
  saveRDS(as.data.frame(dense), "frame.rds")
  saveRDS(data.frame(t(dense), day = 1:6), "frame_with_days.rds")
  saveRDS(labels, "cells.rds")
  saveRDS(list(spliced = counts, unspliced = 2 * counts), "two.rds")
  saveRDS(unname(dense), "unnamed.rds")
  saveRDS(lm(hours ~ type, labels), "model.rds")
}
