"""
Metaclasses on images
=====================

Find which handwritten digits a small network confuses, and train a specialist for each group.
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
# Members get the images as they are, so you could use a convolutional network here.
network = make_pipeline(
    FunctionTransformer(lambda images: images.reshape(len(images), -1)),
    MLPClassifier([12], learning_rate_init=0.01, tol=1e-3),
)
model = MetaclassStackingClassifier(network, random_state=0).fit(X_train, y_train)
print(f"Metaclasses: {model.metaclasses_}")
print(f"Weight of the specialists in the blend with the fallback model: {model.share_:.2f}")

# %%
# The router and the specialists are each scored on their own classes, so only the fallback model's
# score is comparable with the ensemble's. Here the two are about equal.
print(member_report(model, X_test, y_test), end="\n\n")

# %%
# With hard routing, a single model classifies each image: the specialist that the router picks, or
# the fallback model if that specialist rejects the image.
route = model.set_params(routing="hard").route(X_test)
print(f"Accuracy with hard routing: {model.score(X_test, y_test):.4f}")
print(f"The fallback model classifies {route.fell_back.sum()} of {len(y_test)} images")

names = [*model.metaclasses_, "fallback"]
figure, grid = plt.subplots(len(names), 10, layout="constrained")
figure.suptitle("Test images and their predicted labels, by the model that classified them")
for name, axes in zip(names, grid, strict=True):
    axes[0].set_ylabel(name)
    for ax, row in zip(axes, np.flatnonzero(route.answered_by == name), strict=False):
        ax.imshow(X_test[row], cmap="gray_r")
        ax.set_title(route.label[row])
plt.setp(grid, xticks=[], yticks=[], frame_on=False)
plt.show()
