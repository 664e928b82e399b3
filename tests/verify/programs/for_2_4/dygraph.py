import numpy as np
import paddle
from paddle import nn
from paddle.fluid.initializer import Constant


class Pictures(paddle.io.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return np.random.RandomState(index).rand(1, 6, 6).astype("float32"), np.array([index % 3])


head = nn.Linear(32, 3, bias_attr=paddle.ParamAttr(initializer=Constant(0.1)))
net = nn.Sequential(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.ReLU(), nn.Flatten(), nn.Dropout(0.3), head)
rate = paddle.optimizer.lr.StepDecay(0.01, 2)
adam = paddle.optimizer.Adam(rate, epsilon=1e-3, parameters=net.parameters())
for pictures, labels in paddle.io.DataLoader(Pictures(), batch_size=4, shuffle=True):
    loss = nn.functional.cross_entropy(net(pictures), labels)
    loss.backward()
    adam.step()
    adam.clear_grad()
    rate.step()
    print("loss", float(loss))
paddle.save(net.state_dict(), "net.pdparams")
