"""Speaks caller lines with Piper, over a noisy telephone line, and transcribes them with Whisper.

`python benchmarks/speech.py > benchmarks/transcripts.jsonl` makes what `noise.py` reads. It needs
torch, transformers, piper-tts and scipy, which the project doesn't install, and some minutes.
"""

import json
import re
from pathlib import Path
from random import Random

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice
from scipy.signal import butter, resample_poly, sosfilt
from transformers import WhisperForConditionalGeneration, WhisperProcessor

EXAMPLES = Path(__file__).parents[1] / "evaluators/tracetwin_evaluators/language/examples/en.txt"
VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
RECOGNISER, LINES, RATE = "openai/whisper-tiny", 240, 16000
DECIBELS = (20, 15, 10)
"""Of speech over noise."""
FIRST = ("Marisol", "Kevin", "Ingrid", "Wendell", "Priya", "Anita", "Tomas", "Grace", "Omar")
LAST = ("Vega", "Brown", "Okonkwo", "Flores", "Whitlock", "Nguyen", "Park", "Schneider", "Reid")
MONTHS = ("January", "March", "April", "June", "August", "September", "November")


def written_lines(chance):
    """A half are the reader's examples of callers, and the rest give an id, a name or a date."""
    sections = re.findall(r"^\[caller.*\]\n([^\[]+)", EXAMPLES.read_text("utf-8"), re.M)
    plain = [
        s for s in "".join(sections).split("\n") if re.fullmatch(r"[A-Z][a-z ,']{12,70}[.?]", s)
    ]
    for line in chance.sample(plain, LINES // 2):
        yield line
        letters = "".join(chance.choices("BCDEFGHJKLMNPRSTVWZ", k=chance.randint(2, 3)))
        digits, name = (
            chance.randint(10000, 999999),
            f"{chance.choice(FIRST)} {chance.choice(LAST)}",
        )
        day = f"{chance.choice(MONTHS)} {chance.randint(4, 20)}th"
        yield chance.choice(
            [
                chance.choice(["It's {}.", "My policy number is {}."]).format(
                    f"{letters}-{digits}"
                ),
                chance.choice(["The order number is {}.", "Yes, it's {}."]).format(digits),
                chance.choice(["My name is {}.", "This is {}."]).format(name),
                chance.choice([f"I'd like to come on {day}.", f"I was born on {day}."]),
            ]
        )


def as_spoken(line, has_a_filler, chance):
    words = line.split()
    if has_a_filler:
        words.insert(chance.randrange(len(words)), chance.choice(["um,", "uh,"]))
    one_by_one = lambda found: ", ".join(found[0].replace("-", ""))  # noqa: E731
    return re.sub(r"(?:[A-Z]+-)?\d{5,}", one_by_one, " ".join(words))


def load_voice(name):
    locale, speaker, quality = name.split("-")
    path = f"en/{locale}/{speaker}/{quality}/{name}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_text())))


def over_the_phone(voice, text, decibels, seed):
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    speech = np.pad(resample_poly(speech, RATE, voice.config.sample_rate), RATE // 5)
    noise = np.random.default_rng(seed).normal(0, speech.std() / 10 ** (decibels / 20), len(speech))
    return sosfilt(butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), speech + noise)


def transcribe():
    torch.set_num_threads(1)
    chance, voices = Random(0), [load_voice(name) for name in VOICES]
    processor = WhisperProcessor.from_pretrained(RECOGNISER)
    model = WhisperForConditionalGeneration.from_pretrained(RECOGNISER)
    for number, line in enumerate(written_lines(chance)):
        filler, decibels = chance.random() < 0.25, chance.choice(DECIBELS)
        spoken = as_spoken(line, filler, chance)
        sound = over_the_phone(chance.choice(voices), spoken, decibels, number)
        features = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features
        tokens = model.generate(features, language="en", max_new_tokens=40)
        heard = processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()
        row = {"line": line, "filler": filler, "decibels": decibels, "heard": heard}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    transcribe()
