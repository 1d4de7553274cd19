"""
Metaclasses on images
=====================

Find which handwritten digits a small network confuses, and give each group a specialist.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_ensembles import MetaclassStackingClassifier
from sklearn_ensembles.inspection import member_report

digits = load_digits()
X_train, X_test, y_train, y_test = train_test_split(
    digits.images / 16, digits.target, stratify=digits.target, random_state=0
)

# %%
# Members get the images as they are, so a convolutional network could stand here too.
network = make_pipeline(
    FunctionTransformer(lambda images: images.reshape(len(images), -1)),
    MLPClassifier([12], learning_rate_init=0.01, tol=1e-3),
)
model = MetaclassStackingClassifier(network, random_state=0).fit(X_train, y_train)
print(f"Metaclasses {model.metaclasses_}, with a share of {model.share_:.2f}")
print(member_report(model, X_test, y_test), end="\n\n")

# %%
# Under hard routing, one model answers for each image.
route = model.set_params(routing="hard").route(X_test)
print(f"Hard routing scores {model.score(X_test, y_test):.4f}")
print(f"The catch-all answers for {route.fell_back.sum()} of {len(y_test)} images")

names = [*model.metaclasses_, "fallback"]
figure, grid = plt.subplots(len(names), 10, layout="constrained")
figure.suptitle("Who answers for which images")
for name, axes in zip(names, grid, strict=True):
    axes[0].set_ylabel(name)
    for ax, row in zip(axes, np.flatnonzero(route.answered_by == name), strict=False):
        ax.imshow(X_test[row], cmap="gray_r")
        ax.set_title(route.label[row])
plt.setp(grid, xticks=[], yticks=[], frame_on=False)
plt.show()
