from .models import fine_tune as fine_tune
from .models import train as train
from .settings import TrainSettings as TrainSettings
