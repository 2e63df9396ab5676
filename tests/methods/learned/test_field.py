import cv2
import numpy as np
import pytest

from cupola.geometry.frames import Frame, Raster
from cupola.geometry.pose import Pose
from cupola.methods.learned.field import field_stretch
from cupola.methods.learned.views import scene


def field(width, height, *, sensor=1.0):
    """An oval, of which the sensor holds a share of the height."""
    picture = cv2.ellipse(np.zeros((900, 900, 3), np.uint8), ((450, 450), (width, height), 0), (160, 70, 30), -1)
    margin = round(450 - sensor * height / 2)
    return picture[margin : 900 - margin]


@pytest.mark.parametrize("sensor", [1.0, 0.8])
@pytest.mark.parametrize(("width", "height"), [(800, 800), (800, 790), (540, 810), (850, 680), (700, 770)])
def test_the_stretch_is_that_of_the_oval(width, height, sensor):
    found = field_stretch(scene(Raster(field(width, height, sensor=sensor), Frame())).values)
    assert found == (1 if abs(height / width - 1) < 0.02 else pytest.approx(height / width, rel=0.015))


@pytest.mark.parametrize("part", [np.s_[300:500, 200:700], np.s_[:, 620:], np.s_[:5, :5]])
def test_a_crop_with_little_or_none_of_the_edge_is_left_alone(part):
    assert field_stretch(scene(Raster(field(800, 800)[part], Frame())).values) == 1


@pytest.mark.parametrize("pose", [Pose(90), Pose(-90, 1.3), Pose(33), Pose(0, 0.7)])
def test_a_straightened_picture_holds_each_point_where_the_pose_says(pose):
    stored = Raster(np.indices((60, 80), np.float32)[::-1].transpose(1, 2, 0).copy(), Frame((10, 20), 2))
    points = np.random.default_rng(0).uniform(5, 55, (1, 20, 2))
    found = pose.straightened(stored).sample(pose.from_file(stored.frame.to_original(points)))
    np.testing.assert_allclose(found, points, atol=0.1)
