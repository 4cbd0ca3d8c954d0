# The expected values in test_sandwich.py. Run: Rscript tests/stats/clubsandwich.R
library(clubSandwich)
options(digits = 12)
i <- 1:60
d <- data.frame(cluster = floor(sqrt(2 * i)), group = letters[1 + (i * i) %% 7 %% 3],
                age = (i * 7) %% 11, value = (i * i * i) %% 17 + floor(sqrt(2 * i)))
for (formula in c(value ~ group, value ~ group + age)) {
  fit <- lm(formula, d)
  found <- coef_test(fit, vcov = "CR2", cluster = d$cluster)
  print(c(found$beta[2], found$SE[2], found$df_Satt[2], found$p_Satt[2]))
  joint <- Wald_test(fit, constrain_zero(2:3), vcov = "CR2", cluster = d$cluster, test = "HTZ")
  print(c(joint$Fstat, joint$df_denom, joint$p_val))
}
print(c(found$beta[4], found$SE[4], found$df_Satt[4]))
