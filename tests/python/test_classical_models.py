"""What scikit-learn, XGBoost and LightGBM export, against ONNX Runtime."""

import json

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pytest
import skl2onnx
import tensor_runtime as rt
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from peer import assert_agree, model_of, normal, ours, theirs
from sklearn import ensemble, impute, linear_model, neural_network, preprocessing, svm, tree
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

X = normal(300, 6)
SCORE = X[:, 0] + X[:, 1] * X[:, 2]
TARGETS = {
    "two": (SCORE > 0) * 5,
    "three": np.digitize(SCORE, [-0.5, 0.5]),
    "texts": np.array(["low", 'mi"d', "高"])[np.digitize(SCORE, [-0.5, 0.5])],
}
CLASSIFIERS = [
    linear_model.LogisticRegression(),
    svm.LinearSVC(),
    svm.SVC(),
    svm.SVC(kernel="poly", probability=True, random_state=0),
    tree.DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestClassifier(11, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=9),
    neural_network.MLPClassifier(8, max_iter=20, random_state=0),
    GaussianNB(),
    KNeighborsClassifier(1),
]
OTHERS = [
    linear_model.Ridge(),
    svm.SVR(),
    svm.OneClassSVM(kernel="sigmoid"),
    ensemble.ExtraTreesRegressor(7, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=9),
    ensemble.IsolationForest(n_estimators=5, random_state=0),
    make_pipeline(preprocessing.StandardScaler(), preprocessing.Normalizer("l1")),
    make_pipeline(preprocessing.Binarizer(), preprocessing.OneHotEncoder()),
]
pytestmark = pytest.mark.filterwarnings("ignore")


def assert_same_predictions(model, x, **options):
    loaded = rt.Model.load(model.SerializeToString())
    labels = json.loads(loaded.metadata.get("class_labels", "[]"))
    results = rt.Executor(loaded, **options).run({"X": x})
    for got, wanted in zip(results, theirs(model).run(None, {"X": x}), strict=True):
        got = got.numpy()
        if isinstance(wanted, list):
            wanted = np.float32([[row[label] for label in labels] for row in wanted])
        if wanted.dtype == object:
            assert [labels[place] for place in got] == list(wanted)
        else:
            np.testing.assert_allclose(got, wanted, 1e-4, 1e-4, strict=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_classifiers(classifier, target):
    model = skl2onnx.to_onnx(classifier.fit(X, TARGETS[target]), X)
    assert_same_predictions(model, normal(200, 6, seed=1))


@pytest.mark.parametrize("estimator", OTHERS, ids=lambda e: " ".join(repr(e).split())[:40])
def test_regressors_and_transforms(estimator, device):
    opsets = {"": 17, "ai.onnx.ml": 3}
    model = skl2onnx.to_onnx(estimator.fit(X, SCORE), X, target_opset=opsets)
    assert_same_predictions(model, normal(200, 6, seed=1), device=device)


@pytest.mark.parametrize("target", ["two", "three", "real"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "imputer"])
def test_missing_values_and_boosted_trees(library, target):
    x = np.where(normal(300, 6, seed=2) > 1, np.nan, X)
    y = SCORE if target == "real" else np.unique(TARGETS[target], return_inverse=True)[1]
    types = [("X", FloatTensorType([None, 6]))]
    if library == "xgboost":
        kind = xgboost.XGBRegressor if target == "real" else xgboost.XGBClassifier
        model = onnxmltools.convert_xgboost(kind(n_estimators=9).fit(x, y), initial_types=types)
    elif library == "lightgbm":
        kind = lightgbm.LGBMRegressor if target == "real" else lightgbm.LGBMClassifier
        fitted = kind(n_estimators=9, verbose=-1).fit(x, y, categorical_feature=[])
        model = onnxmltools.convert_lightgbm(fitted, initial_types=types)
    else:
        model = skl2onnx.to_onnx(make_pipeline(impute.SimpleImputer(), svm.SVR()).fit(x, y), x)
    assert_same_predictions(model, x)


def stump(mode, missing, type="float", threshold=0.1, false_node=2):
    model = model_of(f"""({type}[N,1] x) => (float[] y) {{ y = ai.onnx.ml.TreeEnsembleRegressor<
        nodes_treeids=[0,0,0], nodes_nodeids=[0,1,2], nodes_featureids=[0,0,0], n_targets=1,
        nodes_modes=["BRANCH_{mode}","LEAF","LEAF"], nodes_truenodeids=[1,0,0],
        nodes_falsenodeids=[{false_node},0,0], nodes_missing_value_tracks_true=[{missing},0,0],
        target_treeids=[0,0], target_nodeids=[1,2], target_ids=[0,0], target_weights=[1.0,2.0]>(x)
        }}""")
    values = onnx.numpy_helper.from_array(np.array([threshold, 0, 0], type.replace("float", "f")))
    model.graph.node[0].attribute.append(
        onnx.helper.make_attribute("nodes_values_as_tensor", values)
    )
    return model


@pytest.mark.parametrize("type", ["float", "double"])
@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
def test_every_test_at_its_threshold(mode, missing, type):
    step = 1e-8 if type == "float" else 1e-14
    x = np.array([[0.1 - step], [0.1], [0.1 + step], [np.nan], [np.inf], [-np.inf]], type[0])
    assert_agree(stump(mode, missing, type), {"x": x})


@pytest.mark.parametrize(("false_node", "complaint"), [(0, "cycle"), (7, "missing")])
def test_broken_trees_are_errors(false_node, complaint):
    with pytest.raises(rt.InvalidModelError, match=complaint):
        ours(stump("LT", 0, false_node=false_node))
